"""Writing one function of LLVM over words, and making machine code of it.

Small whole numbers take a few instructions, and all else calls a kernel. The function is called
like a policy, with a `DECISION` and the address of its constants. It returns -1 if it gives up.
"""

import functools
from collections.abc import Callable
from typing import Any

from llvmlite import binding, ir

from .._kernel.machine.memory import operation_address
from .._kernel.rules.state import STATE, offset_of
from ._kernels import values
from ._kernels.policy import hear_interrupts
from ._kernels.values import DECISION, LIMIT, SEQUENCE

WORD = ir.IntType(64)
BIT = ir.IntType(1)
_STATUS = ir.IntType(32)
_POINTER = WORD.as_pointer()
# As for every kernel: where to put the result and an exception, a record, and whole numbers.
_POLICY = ir.FunctionType(_STATUS, [_POINTER] * 3 + [WORD])
_OPERATION = ir.FunctionType(_STATUS, [_POINTER] * 3 + [WORD] * 3)
_address = functools.cache(lambda kernel: operation_address(kernel, DECISION))


class Code(ir.IRBuilder):
    def __init__(self) -> None:
        function = ir.Function(ir.Module(), _POLICY, "choose")
        self._entry = ir.IRBuilder(function.append_basic_block())
        super().__init__(function.append_basic_block())
        self._entry.position_before(self._entry.branch(self.block))
        self.result, self._error, decision, self._constants = function.args
        self._decision = self._entry.ptrtoint(decision, WORD)
        self._passes = self.slot(WORD)
        self._entry.store(WORD(0), self._passes)
        self.line = 0  # the number of the user's line that is being translated
        self._exits: dict[int, Any] = {}

    def slot(self, kind: Any) -> Any:
        return self._entry.alloca(kind)

    def at(self, address: Any, offset: int, kind: Any = WORD) -> Any:
        return self.inttoptr(self.add(address, WORD(offset)), kind.as_pointer())

    def constant(self, number: int) -> Any:
        return self.load(self.at(self._constants, 8 * number))

    def fact(self, name: str) -> Any:
        """A number or a truth value in the game's `STATE`."""
        state = self.load(self.at(self._decision, offset_of(DECISION, "state")))
        pointer = self.at(state, offset_of(STATE, name), ir.IntType(8 * STATE[name].itemsize))
        number = self.sext(self.load(pointer), WORD)
        return self.or_(number, WORD(values.FALSE)) if STATE[name].kind == "b" else number

    def jump(self, block: Any, then: Any = None) -> None:
        """Go to `block`. Further instructions are written into `then`, by default a new block."""
        self.branch(block)
        self.position_at_end(then or self.append_basic_block())

    def go_on_if(self, condition: Any, otherwise: Any) -> None:
        self.cbranch(condition, then := self.append_basic_block(), otherwise)
        self.position_at_end(then)

    def note_line(self) -> None:
        self.store(WORD(self.line), self.at(self._decision, offset_of(DECISION, "line")))

    def finish(self, word: Any) -> None:
        self.store(word, self.result)
        self.ret(_STATUS(0))

    def require(self, condition: Any) -> None:
        """Give the decision up to Python unless the condition holds."""
        if self.line not in self._exits:
            self._exits[self.line] = self.append_basic_block()
            with self.goto_block(self._exits[self.line]):
                self.note_line()
                self.finish(WORD(-1))
        self.go_on_if(condition, self._exits[self.line])

    def _status_of(self, kernel: Any, *arguments: Any) -> Any:
        words = [WORD(each) if isinstance(each, int) else each for each in (*arguments, 0, 0, 0)]
        function = self.inttoptr(WORD(_address(kernel)), _OPERATION.as_pointer())
        return self.call(function, [*self.function.args[:3], *words[:3]])

    def run(self, kernel: Any, *arguments: Any) -> Any:
        self.require(self.icmp_signed("==", self._status_of(kernel, *arguments), _STATUS(0)))
        return self.load(self.result)

    def count_pass(self) -> None:
        """Let Ctrl-C act now and then in a loop. What it raises is passed on."""
        self.store(passes := self.add(self.load(self._passes), WORD(1)), self._passes)
        with self.if_then(self.equals(self.and_(passes, WORD(4095)), 0), likely=False):
            status = self._status_of(hear_interrupts)
            with self.if_then(self.icmp_signed("!=", status, _STATUS(0))):
                self.ret(status)

    def equals(self, word: Any, number: int) -> Any:
        return self.icmp_signed("==", word, WORD(number))

    def _within(self, low: int, end: int, *words: Any) -> Any:
        tests = [self.icmp_unsigned("<", self.sub(w, WORD(low)), WORD(end - low)) for w in words]
        return functools.reduce(self.and_, tests)

    def has_kind(self, word: Any, first: int, last: int | None = None) -> Any:
        low = -LIMIT if first == values.INT else first * LIMIT
        end = 2**16 - 1 if first == values.FLOAT else (last or first) + 1
        return self._within(low, end * LIMIT, word)

    def _either(self, is_quick: Any, quick: Any, otherwise: Callable[[], Any]) -> Any:
        before = self.block
        with self.if_then(self.not_(is_quick), likely=False):
            incoming = otherwise(), self.block
        merged = self.phi(quick.type)
        merged.add_incoming(quick, before)
        merged.add_incoming(*incoming)
        return merged

    def truth(self, word: Any) -> Any:
        is_quick = self._within(0, values.TRUE + 1, word)  # a whole number, None or a bool
        quick = self.not_(self.equals(self.and_(word, WORD(LIMIT - 1)), 0))
        return self._either(is_quick, quick, lambda: self.equals(self.run(values.is_true, word), 1))

    def boolean(self, bit: Any) -> Any:
        return self.select(bit, WORD(values.TRUE), WORD(values.FALSE))

    def compare(self, symbol: str, first: Any, second: Any) -> Any:
        def in_kernel() -> Any:
            order = self.run(values.compare, int(symbol not in ("==", "!=")), first, second)
            return self.icmp_signed(symbol, order, WORD(0))

        quick = self.icmp_signed(symbol, first, second)
        return self._either(self._within(-LIMIT, LIMIT, first, second), quick, in_kernel)

    def calculate(self, operation: int, first: Any, second: Any) -> Any:
        in_kernel = functools.partial(self.run, values.calculate, operation, first, second)
        operation %= values.IN_PLACE
        if operation > values.MODULO:
            return in_kernel()
        is_quick = self._within(-(2**23), 2**23, first, second)
        if operation >= values.FLOOR_DIVIDE:
            is_quick = self.and_(self._within(0, LIMIT, first), self._within(1, LIMIT, second))
            second = self.select(is_quick, second, WORD(1))
        quick = (self.add, self.sub, self.mul, self.udiv, self.urem)[operation](first, second)
        return self._either(is_quick, quick, in_kernel)

    def field(self, sequence: Any, name: str) -> Any:
        return self.at(self.and_(sequence, WORD(LIMIT - 1)), offset_of(SEQUENCE, name))

    def length(self, word: Any, last_kind: int = values.TUPLE) -> Any:
        self.require(self.has_kind(word, values.LIST, last_kind))
        return self.load(self.field(word, "length"))

    def item(self, sequence: Any, index: Any) -> Any:
        """The pointer to an item that is known to exist."""
        return self.gep(self.at(self.load(self.field(sequence, "items")), 0), [index])

    def indexed(self, word: Any, index: Any) -> Any:
        """The pointer to ``word[index]``. A bool as the index is left to Python."""
        length = self.length(word)
        is_negative = self.icmp_signed("<", index, WORD(0))
        index = self.add(index, self.select(is_negative, length, WORD(0)))
        self.require(self.icmp_unsigned("<", index, length))
        return self.item(word, index)

    def append(self, word: Any, item: Any) -> None:
        length = self.length(word, values.LIST)
        is_full = self.icmp_signed(">=", length, self.load(self.field(word, "capacity")))
        with self.if_then(is_full, likely=False):
            self.run(values.reserve, word, 1)
        self.store(item, self.item(word, length))
        self.store(self.add(length, WORD(1)), self.field(word, "length"))


@functools.lru_cache(maxsize=256)
def machine_code(text: str) -> tuple[int, Any]:
    """The address of the function in this module, and what must be kept for it to stay there."""
    binding.initialize_native_target()
    binding.initialize_native_asmprinter()
    module = binding.parse_assembly(text, binding.create_context())
    module.triple = binding.get_process_triple()
    module.verify()
    machine = binding.Target.from_triple(module.triple).create_target_machine(jit=True)
    passes = binding.create_pass_builder(machine, binding.create_pipeline_tuning_options(1))
    passes.getModulePassManager().run(module, passes)
    engine = binding.create_mcjit_compiler(module, machine)
    engine.finalize_object()
    return engine.get_function_address("choose"), engine
