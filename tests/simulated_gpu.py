"""A stand-in for the NVIDIA driver, so that the whole path to a GPU runs without one.

Its "GPU memory" is CPU tensors that the engine treats as separate from the host's. A launch calls
the thread's function for each index, in one of two forms:

- "kernel": the function as Numba compiled it, which is what goes into the PTX;
- "module": the linked and optimised LLVM module from which the PTX is emitted, with its entry and
  its calls by number, compiled for this processor. Each access must have the alignment it claims.
"""

import contextlib
import ctypes
import enum
import functools
import itertools
import re
import types

import torch
from llvmlite import binding as llvm

from onecard_env import _tensor_batch
from onecard_env._gpu import launch
from onecard_env._kernel.machine import ptx
from onecard_env._kernel.machine.compiler import entry_point
from onecard_env.envs import tensors
from onecard_env.envs._gpu_engine import GpuEngine

STREAM, CONTEXT = 77, 5
Status = enum.IntEnum(
    "Status",
    {"CUDA_SUCCESS": 0, "CUDA_ERROR_OUT_OF_MEMORY": 2, "CUDA_ERROR_UNSUPPORTED_PTX_VERSION": 222},
)
_ACCESS = re.compile(
    r"^  (?:%\S+ = load|store) .*, ptr ([%@][-\w.]+), align (\d+).*$", re.MULTILINE
)
_BLOCK = re.compile(r"^  (?:tail )?call void @llvm\.mem.*$", re.MULTILINE)
_SHIFT = re.compile(r"^  (%\S+) = (shl|lshr|ashr) [a-z ]*?i(32|64) (\S+), (%[-\w.]+)$", re.M)
# The threads of a grid in turn. It counts the accesses that a GPU would find misaligned.
_GRID = """
@faults = internal global i64 0
@block = internal global i32 0
@size = internal global i32 0
@thread = internal global i32 0
define internal void @check(ptr %pointer, i64 %low_bits) noinline {{
  %address = ptrtoint ptr %pointer to i64
  %wrong = and i64 %address, %low_bits
  %before = load volatile i64, ptr @faults
  %after = add i64 %before, %wrong
  store volatile i64 %after, ptr @faults
  ret void
}}
define i64 @grid(i32 %blocks, i32 %size, {words}) {{
start:
  store i64 0, ptr @faults
  store i32 %size, ptr @size
  %threads = mul i32 %blocks, %size
  br label %next
next:
  %index = phi i32 [0, %start], [%following, %next]
  %block = udiv i32 %index, %size
  %thread = urem i32 %index, %size
  store i32 %block, ptr @block
  store i32 %thread, ptr @thread
  call void @run({words})
  %following = add i32 %index, 1
  %is_done = icmp eq i32 %following, %threads
  br i1 %is_done, label %done, label %next
done:
  %faults = load i64, ptr @faults
  ret i64 %faults
}}
"""


def parameters_of(code):
    """The types in the parameter list of the PTX's entry."""
    (listed,) = re.findall(rf"\.visible \.entry {ptx.ENTRY}\((.*?)\)", code, re.DOTALL)
    return re.findall(r"\.param \.(\w+)", listed)


def _with_checks(call):
    claims = re.findall(r"align (\d+) [^%@,]*([%@][-\w.]+)", call[0])
    checks = [f"  call void @check(ptr {name}, i64 {int(size) - 1})\n" for size, name in claims]
    return "".join(checks) + call[0]


def _as_on_a_gpu(shift):
    """A shift by the whole width or more moves all bits out, where x86 would wrap the count."""
    name, operation, bits, value, count = shift.groups()
    kind, at = f"i{bits}", shift.start()
    beyond = f"ashr {kind} {value}, {int(bits) - 1}" if operation == "ashr" else f"or {kind} 0, 0"
    return (
        f"  %within.{at} = {operation} {kind} {value}, {count}\n"
        f"  %beyond.{at} = {beyond}\n"
        f"  %fits.{at} = icmp ult {kind} {count}, {bits}\n"
        f"  {name} = select i1 %fits.{at}, {kind} %within.{at}, {kind} %beyond.{at}"
    )


@functools.cache
def _grid_function(work, callees):
    code = str(ptx.linked_module(work, callees))
    count = len(ptx.flattened(ptx.blank_arguments(work)))
    code = _ACCESS.sub(
        lambda found: f"  call void @check(ptr {found[1]}, i64 {int(found[2]) - 1})\n{found[0]}",
        code,
    )
    code, shifts = _SHIFT.subn(_as_on_a_gpu, _BLOCK.sub(_with_checks, code))
    assert shifts
    for register, name in (("ctaid", "block"), ("ntid", "size"), ("tid", "thread")):
        reading = rf"= (tail )?call [^@\n]*@llvm\.nvvm\.read\.ptx\.sreg\.{register}\.x.*"
        code = re.sub(reading, f"= load i32, ptr @{name}", code)
    code = re.sub(r"^declare .*@llvm\.nvvm.*|^target .*|ptx_kernel ", "", code, flags=re.MULTILINE)
    code = re.sub(r"(define void @run\(.*\)).*\{", r"\1 noinline {", code)
    code += _GRID.format(words=", ".join(f"i64 %word{number}" for number in range(count)))
    machine = llvm.Target.from_default_triple().create_target_machine(opt=0, jit=True)
    engine = llvm.create_mcjit_compiler(llvm.parse_assembly(code), machine)
    engine.finalize_object()
    kinds = ctypes.c_int64, ctypes.c_int32, ctypes.c_int32, *[ctypes.c_int64] * count
    return ctypes.CFUNCTYPE(*kinds)(engine.get_function_address("grid")), engine


def _call_for_each_thread(work, count, *words):
    remaining = iter(words)
    arguments = [
        blank._make(itertools.islice(remaining, len(blank))) if blank else next(remaining)
        for blank in ptx.blank_arguments(work)[1:]
    ]
    entry = entry_point(work, 0, *arguments)
    for index in range(count):
        entry(index, *arguments)


def _entry_alone(work, callees):
    """In place of the PTX, which takes seconds to make."""
    count = len(ptx.flattened(ptx.blank_arguments(work)))
    return f"// {work.__name__} {callees}\n.visible .entry run({'.param .u64 word, ' * count})"


class Driver:
    """The calls of ``cuda.bindings.driver`` that we make. With no `form`, a launch does nothing."""

    def __init__(self, form):
        self.form = form
        self.launches = 0
        self.load_status = Status.CUDA_SUCCESS
        self.is_capturing = False
        self.sources = {}  # by PTX

    def cuCtxGetCurrent(self):
        return Status.CUDA_SUCCESS, CONTEXT

    def cuCtxSetCurrent(self, context):
        assert context == CONTEXT
        return (Status.CUDA_SUCCESS,)

    def cuModuleLoadData(self, image):
        assert image.endswith(b"\0")
        return self.load_status, image[:-1].decode()

    def cuModuleGetFunction(self, module, name):
        assert name.decode() == ptx.ENTRY
        return Status.CUDA_SUCCESS, (self.sources[module], parameters_of(module))

    def cuLaunchKernel(self, function, *settings):
        source, declared = function
        blocks, *flat, size = settings[:4]
        *rest, stream, (words, kinds), extra = settings[4:]
        assert (flat, rest, stream, extra) == ([1, 1], [1, 1, 0], STREAM, 0)
        assert 0 <= blocks * size - words[0] < size
        assert declared == ["u64"] * len(words)
        assert [ctypes.sizeof(kind) for kind in kinds] == [8] * len(words)
        assert all(type(word) is int for word in words)
        self.launches += 1
        if self.form == "module":
            assert _grid_function(*source)[0](blocks, size, *words) == 0, "a misaligned access"
        elif self.form == "kernel":
            _call_for_each_thread(source[0], *words)
        return (Status.CUDA_SUCCESS,)


@contextlib.contextmanager
def simulated_gpu(monkeypatch, form="kernel"):
    """Within it, ``device="cpu"`` takes the path of a GPU."""
    driver = Driver(form)
    ptx_of = ptx.ptx_of if form == "module" else _entry_alone

    def noting_ptx_of(work, callees):
        driver.sources[code := ptx_of(work, callees)] = work, callees
        return code

    with monkeypatch.context() as patch:
        patch.setattr(ptx, "ptx_of", noting_ptx_of)
        if form != "module":
            patch.setattr(ptx, "number_of", lambda address: address)
        patch.setattr(launch, "_driver", lambda: driver)
        patch.setattr(tensors, "_engine_for", GpuEngine)
        patch.setattr(_tensor_batch.TensorBatch, "_is_on_gpu", True)
        patch.setattr(torch.cuda, "device", lambda _: contextlib.nullcontext())
        patch.setattr(torch.cuda, "get_device_capability", lambda _: (9, 0))
        patch.setattr(torch.cuda, "is_current_stream_capturing", lambda: driver.is_capturing)
        stream = types.SimpleNamespace(cuda_stream=STREAM)
        patch.setattr(torch.cuda, "current_stream", lambda: stream)
        launch.gpu_kernel.cache_clear()
        yield driver
        launch.gpu_kernel.cache_clear()
