"""Blocks of float32 pixels that Numba kernels treat as one number.

LLVM vectorises only innermost loops, but steering a pixel is itself a nest of short loops
whose lengths depend on the order. Written on lanes, such a nest runs on vector registers
throughout, and one compiled kernel serves every order. Lanes take ``+ - * /`` with each other
and with numbers, and live in the rows of a `scratch` array. Nothing checks a row's index.

Narrow lanes are for products of matrices, which need six sums at a time in the registers.

Each operation is a plain function on NumPy arrays of `WIDTH` values, which is what runs under
``NUMBA_DISABLE_JIT=1``. Its decorator gives the vector instruction that Numba emits for it.
"""

import operator
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import (
    intrinsic,
    lower_builtin,
    models,
    overload,
    register_jitable,
    register_model,
    type_callable,
)

from skriesz._kernels.compile import inlined

Lanes = Any
"""Vectors in compiled code, and float32 arrays of shape (WIDTH,) in plain Python."""

WIDTH, NARROW = 64, 16
_INDEX = ir.IntType(32)
_FLAGS = ("contract", "nsz")


class _Lanes(types.Type):
    def __init__(self, width: int) -> None:
        self.width = width
        super().__init__(name=f"Lanes{width}")


_LANES, _NARROW_LANES = _Lanes(WIDTH), _Lanes(NARROW)


@register_model(_Lanes)
class _LanesModel(models.PrimitiveModel):
    def __init__(self, manager: Any, lanes: Any) -> None:
        super().__init__(manager, lanes, ir.VectorType(ir.FloatType(), lanes.width))


def _to_vector(context: Any, builder: Any, value: Any, kind: Any, lanes: Any) -> Any:
    if kind == lanes:
        return value
    number = context.cast(builder, value, kind, types.float32)
    empty = context.get_value_type(lanes)(ir.Undefined)
    return _shuffle(builder, builder.insert_element(empty, number, _INDEX(0)), [0] * lanes.width)


def _shuffle(builder: Any, vector: Any, order: Sequence[int]) -> Any:
    return builder.shuffle_vector(vector, vector, ir.VectorType(_INDEX, len(order))(list(order)))


def _lowering(emit: Callable[..., Any]) -> Callable[..., Any]:
    """Code for an operation whose arguments are lanes, or numbers to be repeated."""

    def lower(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        pairs, lanes = zip(arguments, signature.args, strict=True), signature.return_type
        return emit(builder, *(_to_vector(context, builder, a, kind, lanes) for a, kind in pairs))

    return lower


def _builtin(name: str) -> Callable[..., Any]:
    def emit(builder: Any, *vectors: Any) -> Any:
        full_name = f"llvm.{name}.v{WIDTH}f32"
        function = builder.module.globals.get(full_name) or ir.Function(
            builder.module, ir.FunctionType(vectors[0].type, [v.type for v in vectors]), full_name
        )
        return builder.call(function, vectors)

    return emit


def _select(builder: Any, a: Any, b: Any, if_greater: Any, otherwise: Any) -> Any:
    return builder.select(builder.fcmp_ordered(">", a, b), if_greater, otherwise)


def _compiles_to[Function: Callable[..., Any]](
    emit: Callable[..., Any], lanes: _Lanes = _LANES
) -> Callable[[Function], Function]:
    """Let kernels call a function of one, two or four lanes or numbers."""

    def register(function: Function) -> Function:
        type_callable(function)(lambda _: lambda a, b=None, c=None, d=None: lanes)
        lower_builtin(function, types.VarArg(types.Any))(_lowering(emit))
        return function

    return register


@_compiles_to(lambda builder, a: a)
def full(a: Lanes) -> Lanes:
    """A number in every lane."""
    return np.full(WIDTH, a, np.float32)


@_compiles_to(lambda builder, a: a, _NARROW_LANES)
def narrow(a: Lanes) -> Lanes:
    """A number in each of `NARROW` lanes."""
    return np.full(NARROW, a, np.float32)


@_compiles_to(lambda builder, a: _shuffle(builder, a, range(NARROW)[::-1]), _NARROW_LANES)
def backwards(a: Lanes) -> Lanes:
    return narrow(a)[::-1]


@_compiles_to(
    lambda builder, a: _shuffle(builder, a, [k ^ 1 for k in range(NARROW)]), _NARROW_LANES
)
def swapped_pairs(a: Lanes) -> Lanes:
    return narrow(a)[np.arange(NARROW) ^ 1]


@_compiles_to(_builtin("fabs"))
def absolute(a: Lanes) -> Lanes:
    return np.abs(full(a))


@_compiles_to(_builtin("sqrt"))
def sqrt(a: Lanes) -> Lanes:
    return np.sqrt(full(a))


@_compiles_to(_builtin("copysign"))
def copysign(a: Lanes, b: Lanes) -> Lanes:
    return np.copysign(full(a), full(b))


@_compiles_to(_select)
def where_greater(a: Lanes, b: Lanes, if_greater: Lanes, otherwise: Lanes) -> Lanes:
    return np.where(full(a) > full(b), full(if_greater), full(otherwise))


@register_jitable(forceinline=True)
def maximum(a: Lanes, b: Lanes) -> Lanes:
    return where_greater(a, b, a, b)


def _define_operator(name: str, instruction: str) -> None:
    lower = _lowering(lambda builder, a, b: getattr(builder, instruction)(a, b, flags=_FLAGS))
    operation = intrinsic(lambda _, a, b: ((a if isinstance(a, _Lanes) else b)(a, b), lower))
    for function in (getattr(operator, name), getattr(operator, "i" + name)):
        overload(function)(
            lambda a, b: (lambda a, b: operation(a, b)) if _Lanes in (type(a), type(b)) else None
        )


for _names in (("add", "fadd"), ("sub", "fsub"), ("mul", "fmul"), ("truediv", "fdiv")):
    _define_operator(*_names)


def _read(array: np.ndarray, offset: int) -> Lanes:
    return array.reshape(-1)[offset : offset + WIDTH].copy()


def read_narrow(array: np.ndarray, offset: int) -> Lanes:
    """`NARROW` values from a flat position on."""
    return array.reshape(-1)[offset : offset + NARROW].copy()


def write(array: np.ndarray, offset: int, lanes: Lanes) -> None:
    """Write lanes of either width from a flat position on."""
    array.reshape(-1)[offset : offset + len(lanes)] = lanes


def _is_plain(array: Any) -> bool:
    """Other types and layouts would be read as if they were this one."""
    return array.dtype == types.float32 and array.layout == "C"


type_callable(_read)(lambda _: lambda array, offset: _LANES if _is_plain(array) else None)
type_callable(read_narrow)(
    lambda _: lambda array, offset: _NARROW_LANES if _is_plain(array) else None
)
type_callable(write)(
    lambda _: (
        lambda array, offset, lanes: types.void if _is_plain(array) and array.mutable else None
    )
)


def _pointer(context: Any, builder: Any, signature: Any, arguments: Any, lanes: Any) -> Any:
    data = context.make_array(signature.args[0])(context, builder, arguments[0]).data
    return builder.bitcast(
        builder.gep(data, [arguments[1]]), context.get_value_type(lanes).as_pointer()
    )


@lower_builtin(_read, types.Array, types.Integer)
@lower_builtin(read_narrow, types.Array, types.Integer)
def _lower_read(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    return builder.load(
        _pointer(context, builder, signature, arguments, signature.return_type), align=4
    )


@lower_builtin(write, types.Array, types.Integer, _Lanes)
def _lower_write(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    pointer = _pointer(context, builder, signature, arguments, signature.args[2])
    builder.store(arguments[2], pointer, align=4)
    return context.get_dummy_value()


@register_jitable(forceinline=True)
def load(rows: np.ndarray, index: int) -> Lanes:
    """The lanes in a row of a scratch array."""
    return _read(rows, index * WIDTH)


@register_jitable(forceinline=True)
def store(rows: np.ndarray, index: int, lanes: Lanes) -> None:
    """Write lanes to a row of a scratch array."""
    write(rows, index * WIDTH, lanes)


@inlined
def scratch(n_rows: int) -> np.ndarray:
    """Zeroed rows of lanes that start on a cache line."""
    memory = np.zeros(n_rows * WIDTH + 16, np.float32)
    start = -np.intp(memory.ctypes.data // 4) % 16
    return memory[start : start + n_rows * WIDTH].reshape(n_rows, WIDTH)


@inlined
def fetch(rows: np.ndarray, maps: np.ndarray, start: int) -> None:
    """Copy one block of each flat map into a row, with zeros past the maps' end."""
    count = min(WIDTH, maps.shape[1] - start)
    for row in range(len(maps)):
        if count == WIDTH:
            store(rows, row, _read(maps, row * maps.shape[1] + start))
        else:
            for lane in range(WIDTH):
                rows[row, lane] = maps[row, start + lane] if lane < count else 0


@inlined
def deposit(rows: np.ndarray, maps: np.ndarray, start: int) -> None:
    """The reverse of `fetch`: copy a row into one block of each flat map."""
    count = min(WIDTH, maps.shape[1] - start)
    for row in range(len(maps)):
        if count == WIDTH:
            write(maps, row * maps.shape[1] + start, load(rows, row))
        else:
            for lane in range(count):
                maps[row, start + lane] = rows[row, lane]
