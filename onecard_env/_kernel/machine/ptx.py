"""The same kernels for an NVIDIA GPU: their LLVM code, compiled to PTX by llvmlite.

A kernel ``work(index, *words)`` becomes the entry ``run(count, *words)``, with a thread for each
index. Three things differ from the CPU:

- A GPU has none of our addresses. The kernels that are called by address are linked in, and
  `number_of` gives the number that stands for each. Their last argument must lie on a cache line.
- There is no Python to visit, so `check_interrupts` does nothing, and an exception is a trap.
- There is no C library, so `exponential.py` supplies the one function that the networks need.
"""

import functools
import inspect
import itertools
import re
from collections.abc import Iterable, Sequence
from typing import Any

import numba
from llvmlite import binding as llvm

from .cache import cached_text
from .exponential import exponential
from .fingerprint import fingerprint
from .interrupts import check_interrupts
from .memory import Compiled, compiled_for, kernel_at
from .numba_internals import llvm_code_of

ENTRY = "run"
OLDEST_GPU = (7, 5)  # compute capability; the driver compiles the PTX for any later one
_TRIPLE = "nvptx64-nvidia-cuda"
_VERSION = 2  # raise it when a change here changes the PTX
_CALL_BY_ADDRESS = re.compile(r'call i32 (%[-\w.$]+|%"[^"]*")\((.*)')
_FIXED_BLOCK = re.compile(r"^ +(?:tail )?(call void @llvm\.mem(?:set|cpy).*, i64 )(\d+)(,.*)", re.M)
_POINTER = re.compile(r"ptr [^%@]*?align (\d+) [^%@]*([%@][-\w.$]+)")
_SHORT_BLOCK = 64  # bytes

_ENTRY = """
declare i32 @llvm.nvvm.read.ptx.sreg.ctaid.x()
declare i32 @llvm.nvvm.read.ptx.sreg.ntid.x()
declare i32 @llvm.nvvm.read.ptx.sreg.tid.x()
declare void @llvm.trap()
declare i32 @"{work}"(ptr, ptr, i64, {words})
define ptx_kernel void @{entry}(i64 %count, {words}) {{
  %result = alloca i64
  %error = alloca ptr
  %block = call i32 @llvm.nvvm.read.ptx.sreg.ctaid.x()
  %size = call i32 @llvm.nvvm.read.ptx.sreg.ntid.x()
  %thread = call i32 @llvm.nvvm.read.ptx.sreg.tid.x()
  %first = mul i32 %block, %size
  %short_index = add i32 %first, %thread
  %index = zext i32 %short_index to i64
  %is_inside = icmp slt i64 %index, %count
  br i1 %is_inside, label %work, label %done
work:
  %status = call i32 @"{work}"(ptr %result, ptr %error, i64 %index, {words})
  %has_raised = icmp sgt i32 %status, 0
  br i1 %has_raised, label %fail, label %done
fail:
  call void @llvm.trap()
  unreachable
done:
  ret void
}}
"""
_STAND_INS = """
define i32 @"{check_interrupts}"(ptr %result, ptr %error) {{
  ret i32 0
}}
declare i32 @"{exponential}"(ptr, ptr, double)
define double @exponential.f64(double %power) {{
  %result = alloca double
  %error = alloca ptr
  %status = call i32 @"{exponential}"(ptr %result, ptr %error, double %power)
  %value = load double, ptr %result
  ret double %value
}}
define float @exponential.f32(float %power) {{
  %wide = fpext float %power to double
  %value = call double @exponential.f64(double %wide)
  %narrow = fptrunc double %value to float
  ret float %narrow
}}
"""
# A policy takes a game and one word, and an encoder a game and three.
_WORDS_OF_CALLEES = (1, 3)


@functools.cache
def number_of(address: int) -> int:
    """What a GPU's kernels take in place of this address. It is the same in every process."""
    return 2**32 + int.from_bytes(fingerprint(kernel_at(address).function)[:4])


@functools.cache
def can_link(address: int) -> bool:
    """Whether this is the address of a kernel that calls no others by address."""
    try:
        return not _CALL_BY_ADDRESS.search(llvm_code_of(kernel_at(address).result))
    except KeyError:
        return False


def ptx_of(work: Any, callees: Iterable[int]) -> str:
    """`callees` are the addresses of all the kernels that `work` may be told to call."""
    callees = sorted(callees, key=number_of)
    sources = work, exponential, [kernel_at(address).function for address in callees]
    return cached_text(
        f"{work.__name__}.ptx",
        fingerprint((_VERSION, OLDEST_GPU, _ENTRY, _STAND_INS, sources)),
        tuple(map(numba.typeof, blank_arguments(work))),
        lambda: _machine().emit_assembly(linked_module(work, callees)),
    )


def blank_arguments(work: Any) -> list[Any]:
    """Zeros in the form of its annotations, each of which is ``int`` or a named tuple of them."""
    kinds = [each.annotation for each in inspect.signature(work.py_func).parameters.values()]
    return [0 if kind is int else kind(*[0] * len(kind._fields)) for kind in kinds]


def linked_module(work: Any, callees: Iterable[int]) -> Any:
    """One optimised LLVM module for the GPU, in which every call is inlined into the entry."""
    index, *arguments = blank_arguments(work)
    main = compiled_for(work, *map(numba.typeof, (index, *arguments)))
    numbered = {number_of(address): kernel_at(address) for address in callees}
    power = compiled_for(exponential, numba.float64)
    words = ", ".join(f"i64 %word{number}" for number in range(len(flattened(arguments))))
    parts = [
        _ENTRY.format(entry=ENTRY, work=main.symbol, words=words),
        _STAND_INS.format(
            check_interrupts=compiled_for(check_interrupts).symbol, exponential=power.symbol
        ),
        *(_call_by_number(count, numbered) for count in _WORDS_OF_CALLEES),
    ]
    module = _module_of("".join(parts))
    for kernel in (main, *numbered.values(), power):
        module.link_in(_module_of(_retargeted(llvm_code_of(kernel.result))))
    for number, value in enumerate([*module.functions, *module.global_variables]):
        if not value.is_declaration and value.name != ENTRY:
            value.linkage = "internal"
            value.name = f"part{number}"  # PTX allows few characters in a name
            if value.is_function:  # so that an address's known alignment reaches its uses
                value.add_function_attribute("alwaysinline")
    module.verify()
    options = llvm.create_pipeline_tuning_options(speed_level=3)
    options.loop_vectorization = options.slp_vectorization = False
    passes = llvm.create_pass_builder(_machine(), options)
    passes.getModulePassManager().run(module, passes)
    return _module_of(_FIXED_BLOCK.sub(_in_short_pieces, str(module)))


def flattened(arguments: Sequence[Any]) -> tuple[int, ...]:
    """The words of these arguments, as an entry takes them after its count."""
    parts = (each if isinstance(each, tuple) else (each,) for each in arguments)
    return tuple(itertools.chain.from_iterable(parts))


@functools.cache
def _machine() -> Any:
    llvm.initialize_all_targets()
    llvm.initialize_all_asmprinters()
    model = "sm_{}{}".format(*OLDEST_GPU)
    return llvm.Target.from_triple(_TRIPLE).create_target_machine(cpu=model, opt=3)


def _module_of(code: str) -> Any:
    module = llvm.parse_assembly(code)
    module.triple = _TRIPLE
    module.data_layout = str(_machine().target_data)
    return module


def _retargeted(code: str) -> str:
    """A kernel's LLVM code, without what holds only for the CPU."""
    if "vscale" in code:
        raise ValueError("a GPU cannot use this CPU's vectors: set NUMBA_CPU_NAME=generic")
    code = re.sub(r'"target-(cpu|features)"="[^"]*"', "", code)
    code = code.replace(" noinline", " alwaysinline")
    code = re.sub(r"@llvm\.exp\.(f32|f64)\b", r"@exponential.\1", code)
    code = _CALL_BY_ADDRESS.sub(_as_call_by_number, code)
    return code + "".join(
        f"declare i32 @call_by_number.{count}(ptr, ptr, ptr, ptr{', i64' * count})\n"
        for count in _WORDS_OF_CALLEES
    )


def _as_call_by_number(call: re.Match[str]) -> str:
    callee, arguments = call.groups()
    words = arguments.count(", i64 ")
    return f"call i32 @call_by_number.{words}(ptr {callee}, {arguments}"


def _in_short_pieces(call: re.Match[str]) -> str:
    """LLVM would clear or copy a longer block byte by byte, whatever its alignment."""
    start = call[1]
    size = int(call[2])
    end = call[3]
    pointers = list(_POINTER.finditer(start))
    if size <= _SHORT_BLOCK or len(pointers) != start.count("ptr "):
        return call[0]
    lines = []
    for offset in range(0, size, _SHORT_BLOCK):
        piece = start
        for pointer in pointers:
            name = f"%piece.{call.start()}.{offset}.{pointer.start()}"
            alignment = min(int(pointer[1]), _SHORT_BLOCK)
            lines.append(f"  {name} = getelementptr i8, ptr {pointer[2]}, i64 {offset}")
            piece = piece.replace(pointer[0], f"ptr align {alignment} {name}", 1)
        lines.append(f"  {piece}{min(size - offset, _SHORT_BLOCK)}{end}")
    return "\n".join(lines)


def _call_by_number(words: int, numbered: dict[int, Compiled]) -> str:
    """A function that calls any of these kernels that takes a game and so many words."""
    callees = {number: each.symbol for number, each in numbered.items() if each.arity == 1 + words}
    first = "ptr %result, ptr %error, ptr %game" + "".join(f", i64 %w{n}" for n in range(1, words))
    cases = " ".join(f"i64 {number}, label %call{number}" for number in callees)
    lines = [
        *(f'declare i32 @"{symbol}"({first}, i64)' for symbol in callees.values()),
        f"define i32 @call_by_number.{words}(ptr %callee, {first}, i64 %address) {{",
        "  %aligned = and i64 %address, -64",
        "  %number = ptrtoint ptr %callee to i64",
        f"  switch i64 %number, label %unknown [{cases}]",
        "unknown:",
        "  ret i32 1",
    ]
    for number, symbol in callees.items():
        lines += [
            f"call{number}:",
            f'  %status{number} = call i32 @"{symbol}"({first}, i64 %aligned)',
            f"  ret i32 %status{number}",
        ]
    return "\n".join([*lines, "}\n"])
