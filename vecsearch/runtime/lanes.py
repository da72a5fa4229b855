"""The few AVX-512 instructions that the compiler doesn't find by itself, for use in kernels.

A value is one register: 64 bytes, or 16 lanes of int32. Places in arrays count in bytes.
"""

from collections.abc import Callable
from typing import Any

import numpy as np

from vecsearch.runtime.compiling import before_compiling, helper

FEATURES = ("avx512vbmi", "avx512vnni")

_DEFINED: list[tuple[Callable[..., Any], str, Callable[..., Any]]] = []


@helper
def aligned_bytes(size: int) -> Any:
    room = np.empty(size + 64, np.uint8)
    start = np.int64(-room.ctypes.data & np.uint64(63))
    return room[start : start + size]


def _instruction(gives: str) -> Callable[[Callable[..., Any]], Callable[..., Any]]:
    """The decorated function emits the code. Kernels call it without its first argument."""

    def define(emit: Callable[..., Any]) -> Callable[..., Any]:
        def call(*arguments: Any) -> Any:
            raise TypeError("This runs only in a compiled kernel.")

        _DEFINED.append((call, gives, emit))
        return call

    return define


class _Code:
    def __init__(self, context: Any, builder: Any, types: Any) -> None:
        from llvmlite import ir

        self.ir, self.builder, self._context, self._types = ir, builder, context, types
        self.lanes = ir.VectorType(ir.IntType(32), 16)
        self.bytes = ir.VectorType(ir.IntType(8), 64)

    def address(self, array: Any, place: Any) -> Any:
        data = self._context.make_array(self._types[0])(self._context, self.builder, array).data
        start = self.builder.bitcast(data, self.ir.IntType(8).as_pointer())
        return self.builder.bitcast(self.builder.gep(start, [place]), self.lanes.as_pointer())

    def call(self, name: str, *values: Any, gives: Any = None) -> Any:
        from numba.core.cgutils import get_or_insert_function

        kind = self.ir.FunctionType(gives or values[0].type, [value.type for value in values])
        return self.builder.call(get_or_insert_function(self.builder.module, kind, name), values)

    def filled(self, lane: int) -> Any:
        return self.lanes([lane] * 16)

    def repeated(self, lane: Any) -> Any:
        zeros, int32 = self.filled(0), self.lanes.element
        first = self.builder.insert_element(zeros, self.builder.trunc(lane, int32), int32(0))
        return self.builder.shuffle_vector(first, first, zeros)


@_instruction("lanes")
def load(code: _Code, array: Any, place: Any) -> Any:
    return code.builder.load(code.address(array, place), align=1)


@_instruction("void")
def store(code: _Code, array: Any, place: Any, value: Any) -> None:
    code.builder.store(value, code.address(array, place), align=1)


@_instruction("void")
def prefetch(code: _Code, array: Any, place: Any) -> None:
    """The place may lie beyond the array."""
    address = code.builder.bitcast(code.address(array, place), code.ir.IntType(8).as_pointer())
    data_to_read_once = map(code.ir.IntType(32), (0, 0, 1))
    code.call("llvm.prefetch.p0", address, *data_to_read_once, gives=code.ir.VoidType())


@_instruction("lanes")
def look_up(code: _Code, table: Any, places: Any) -> Any:
    """`table[places]`, by bytes."""
    values = (code.builder.bitcast(value, code.bytes) for value in (table, places))
    return code.builder.bitcast(code.call("llvm.x86.avx512.permvar.qi.512", *values), code.lanes)


@_instruction("lanes")
def repeated(code: _Code, lane: Any) -> Any:
    return code.repeated(lane)


@_instruction("lanes")
def add_products(code: _Code, sums: Any, unsigned: Any, signed: Any) -> Any:
    """Adds to each lane the products of its four pairs of bytes."""
    return code.call("llvm.x86.avx512.vpdpbusd.512", sums, unsigned, signed)


@_instruction("lanes")
def nibbles(code: _Code, values: Any, is_high: Any) -> Any:
    """The low or high four bits of each byte, plus 16 times its place in its lane."""
    builder = code.builder
    shifted = builder.select(is_high, builder.lshr(values, code.filled(4)), values)
    return builder.or_(builder.and_(shifted, code.filled(0x0F0F0F0F)), code.filled(0x30201000))


@_instruction("uint64")
def below(code: _Code, values: Any, limit: Any) -> Any:
    """A bit for each lane that is less than the limit."""
    builder, ir = code.builder, code.ir
    less = builder.icmp_signed("<", values, code.repeated(limit))
    return builder.zext(builder.bitcast(less, ir.IntType(16)), ir.IntType(64))


@before_compiling
def _register() -> None:
    from numba import extending, types

    class Lanes(types.Type):
        def __reduce__(self) -> Any:  # the cache of kernels must not name a local class
            return str, ("lanes",)

    @extending.register_model(Lanes)
    class _Model(extending.models.PrimitiveModel):
        def __init__(self, manager: Any, kind: Any) -> None:
            super().__init__(manager, kind, _Code(None, None, None).lanes)

    def define(call: Any, gives: Any, emit: Any) -> None:
        extending.type_callable(call)(lambda context: lambda a=None, b=None, c=None: gives)

        def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
            result = emit(_Code(context, builder, signature.args), *values)
            return context.get_dummy_value() if result is None else result

        extending.lower_builtin(call, types.VarArg(types.Any))(lower)

    for call, gives, emit in _DEFINED:
        define(call, Lanes("lanes") if gives == "lanes" else getattr(types, gives), emit)
