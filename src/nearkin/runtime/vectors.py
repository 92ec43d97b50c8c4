"""Vector code for kernels, written as arithmetic on values and emitted as plain LLVM IR.

No instruction is called by name: LLVM fits each vector to the registers of the CPU at hand.
"""

import inspect
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from typing import Any

from llvmlite import ir
from numba import config, types
from numba.core import cgutils
from numba.core.codegen import get_host_cpu_features
from numba.extending import intrinsic

INT16, INT32, INT64, FLOAT = ir.IntType(16), ir.IntType(32), ir.IntType(64), ir.DoubleType()

CPU_FEATURES: str = get_host_cpu_features() if config.CPU_FEATURES is None else config.CPU_FEATURES
HAS_AVX512 = "+avx512bw" in CPU_FEATURES


def _operator(for_floats: Any, for_integers: str, *sign: str) -> Callable[["Value", "Operand"], "Value"]:
    """A method that emits one of two LLVM instructions, by the type of its operands."""

    def apply(self: "Value", other: "Operand") -> "Value":
        emit = getattr(self.builder, for_floats if self.element == FLOAT else for_integers)
        return self._made(emit(*sign, *self._paired(other)))

    return apply


_comparison = partial(_operator, "fcmp_ordered", "icmp_signed")


class Value:
    """A number or a vector of numbers. A number that meets a vector is repeated in every lane."""

    def __init__(self, builder: Any, raw: Any) -> None:
        self.builder, self.raw = builder, raw
        self.lanes: int = getattr(raw.type, "count", 0)
        self.element = raw.type.element if self.lanes else raw.type

    def _made(self, raw: Any) -> "Value":
        return Value(self.builder, raw)

    def _shaped(self, element: Any) -> Any:
        return ir.VectorType(element, self.lanes) if self.lanes else element

    def _paired(self, other: "Operand") -> tuple[Any, Any]:
        if not isinstance(other, Value):
            other = self._made(self.element(other))
        lanes = max(self.lanes, other.lanes)
        return self.spread(lanes).raw, other.spread(lanes).raw

    __add__, __sub__ = _operator("fadd", "add"), _operator("fsub", "sub")
    __mul__, __truediv__ = _operator("fmul", "mul"), _operator("fdiv", "sdiv")
    __and__, __or__ = _operator(None, "and_"), _operator(None, "or_")
    __lshift__, __rshift__ = _operator(None, "shl"), _operator(None, "ashr")
    __lt__, __le__ = _comparison("<"), _comparison("<=")
    __gt__, __ge__ = _comparison(">"), _comparison(">=")

    def __abs__(self) -> "Value":
        return self.call("fabs")

    def call(self, name: str, *others: "Value") -> "Value":
        """One of LLVM's portable functions of floats, such as `sqrt`."""
        suffix = f"v{self.lanes}f64" if self.lanes else "f64"
        kind = ir.FunctionType(self.raw.type, [self.raw.type] * (1 + len(others)))
        function = cgutils.get_or_insert_function(self.builder.module, kind, f"llvm.{name}.{suffix}")
        return self._made(self.builder.call(function, [self.raw, *(other.raw for other in others)]))

    def choose(self, if_true: "Value", if_false: "Operand") -> "Value":
        return self._made(self.builder.select(self.raw, *if_true.spread(self.lanes)._paired(if_false)))

    def max(self, other: "Operand") -> "Value":
        return (self > other).choose(self, other)

    def min(self, other: "Operand") -> "Value":
        return (self < other).choose(self, other)

    def constant(self, number: float) -> "Value":
        """`number` with the type and lanes of this value."""
        return self._made(self.element(number)).spread(self.lanes)

    def spread(self, lanes: int) -> "Value":
        if self.lanes == lanes:
            return self
        vector = self.builder.insert_element(ir.VectorType(self.element, lanes)(None), self.raw, INT32(0))
        return self._made(vector).pick([0] * lanes)

    def pick(self, lanes: Sequence[int], then: "Value | None" = None) -> "Value":
        """These lanes, counting on into those of `then`."""
        indices = ir.VectorType(INT32, len(lanes))(list(lanes))
        return self._made(self.builder.shuffle_vector(self.raw, (then or self).raw, indices))

    def with_lane(self, lane: int, number: "Value") -> "Value":
        return self._made(self.builder.insert_element(self.raw, number.raw, INT32(lane)))

    def lane_numbers(self) -> "Value":
        return self._made(ir.VectorType(INT64, self.lanes)(list(range(self.lanes))))

    def convert(self, how: str, element: Any) -> "Value":
        """Each lane through one of LLVM's conversions, such as `sext`."""
        return self._made(getattr(self.builder, how)(self.raw, self._shaped(element)))

    def recast(self, element: Any, lanes: int) -> "Value":
        """The same bits, cut into other lanes."""
        return self._made(self.builder.bitcast(self.raw, ir.VectorType(element, lanes)))

    def bits(self) -> "Value":
        """A vector of truths as the low bits of an integer."""
        return self._made(self.builder.bitcast(self.raw, ir.IntType(self.lanes))).convert("zext", INT64)

    def fold(self, combine: Callable[["Value", "Value"], "Value"]) -> "Value":
        """All lanes combined into one number."""
        if self.lanes == 1:
            return self._made(self.builder.extract_element(self.raw, INT32(0)))
        half = self.lanes // 2
        return combine(self.pick(range(half)), self.pick(range(half, self.lanes))).fold(combine)


Operand = Value | float


class Memory:
    """A contiguous array, by flat position and with no bounds check."""

    def __init__(self, builder: Any, pointer: Any, element: Any) -> None:
        self._builder, self._pointer, self._element = builder, pointer, element

    def __add__(self, offset: Value | int) -> "Memory":
        position = offset.raw if isinstance(offset, Value) else INT64(offset)
        return Memory(
            self._builder, self._builder.gep(self._pointer, [position], inbounds=True), self._element
        )

    def _as(self, kind: Any) -> Any:
        return self._builder.bitcast(self._pointer, kind.as_pointer())

    def load(self, lanes: int = 0) -> Value:
        kind = ir.VectorType(self._element, lanes) if lanes else self._element
        return Value(self._builder, self._builder.load(self._as(kind), align=1))

    def prefetch(self) -> None:
        """Start to bring this place into the cache."""
        pointer = self._as(ir.IntType(8))
        kind = ir.FunctionType(ir.VoidType(), [pointer.type, INT32, INT32, INT32])
        function = cgutils.get_or_insert_function(self._builder.module, kind, "llvm.prefetch.p0")
        self._builder.call(function, [pointer, INT32(0), INT32(3), INT32(1)])  # to read, to keep near, data

    def store(self, value: Value) -> None:
        self._builder.store(value.raw, self._as(value.raw.type), align=1)


class Variable:
    """A value that changes in a loop; it lives in a register."""

    def __init__(self, initial: Value) -> None:
        self._builder = initial.builder
        self._slot = cgutils.alloca_once_value(self._builder, initial.raw)

    @property
    def value(self) -> Value:
        return Value(self._builder, self._builder.load(self._slot))

    @value.setter
    def value(self, new: Value) -> None:
        self._builder.store(new.raw, self._slot)


@contextmanager
def loop(stop: Value, stride: int = 1) -> Iterator[Value]:
    with cgutils.for_range_slice(stop.builder, INT64(0), stop.raw, INT64(stride)) as (index, _):
        yield Value(stop.builder, index)


@contextmanager
def until(done: Callable[[], Value], beside: Value) -> Iterator[None]:
    """A loop that runs at least once."""
    builder = beside.builder
    body, after = builder.append_basic_block("body"), builder.append_basic_block("after")
    builder.branch(body)
    builder.position_at_end(body)
    yield
    builder.cbranch(done().raw, after, body)
    builder.position_at_end(after)


def rarely(truth: Value) -> Any:
    """A context whose code runs only if `truth` holds."""
    return truth.builder.if_then(truth.raw, likely=False)


def on_stack(beside: Value, element: Any, size: int) -> Memory:
    return Memory(beside.builder, cgutils.alloca_once(beside.builder, element, size), element)


def floats(beside: Value, number: float, lanes: int) -> Value:
    return Value(beside.builder, FLOAT(number)).spread(lanes)


def _wrapped(context: Any, builder: Any, kind: Any, raw: Any) -> Any:
    if isinstance(kind, types.Array):
        data = context.make_array(kind)(context, builder, raw).data
        return Memory(builder, data, context.get_data_type(kind.dtype))
    if isinstance(kind, types.BaseTuple):
        fields = zip(kind.types, cgutils.unpack_tuple(builder, raw), strict=True)
        parts = tuple(_wrapped(context, builder, *field) for field in fields)
        return kind.instance_class(*parts) if isinstance(kind, types.BaseNamedTuple) else parts
    return Value(builder, raw)


def primitive(result: Any) -> Callable[[Callable[..., Any]], Any]:
    """Make a function of `Value`s, `Memory`s and named tuples of them callable from kernels.

    It runs at compile time, so its Python loops unroll. `result` is the Numba type that it returns.
    """

    def decorate(write: Callable[..., Any]) -> Any:
        def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
            pairs = zip(signature.args, arguments, strict=True)
            made = write(*(_wrapped(context, builder, *pair) for pair in pairs))
            if isinstance(made, tuple):
                return context.make_tuple(builder, result, [part.raw for part in made])
            return context.get_dummy_value() if made is None else made.raw

        def declare(typing_context: Any, *kinds: Any) -> Any:
            return result(*kinds), generate

        own = inspect.Parameter("typing_context", inspect.Parameter.POSITIONAL_OR_KEYWORD)
        parameters = [own, *inspect.signature(write).parameters.values()]
        vars(declare)["__signature__"] = inspect.Signature(parameters)
        declare.__name__, declare.__doc__ = write.__name__, write.__doc__
        return intrinsic(declare)

    return decorate


@primitive(types.int64)
def lowest_bit(bits: Value) -> Value:
    return Value(bits.builder, bits.builder.cttz(bits.raw, cgutils.true_bit))
