"""The few vector instructions that the compiler doesn't find by itself, for use in kernels.

A value is 64 bytes, or 16 lanes of int32: one register with AVX-512, and two with AVX2. Places in
arrays count in bytes.
"""

from collections.abc import Callable
from typing import Any

import numpy as np

from vecsearch.runtime.compiling import before_compiling, helper, processor_features

FEATURES = ("avx2",)
_WIDE_FEATURES = {"avx512vbmi", "avx512vnni"}

_DEFINED: list[tuple[Callable[..., Any], str, Callable[..., Any]]] = []


def _is_wide() -> bool:
    return processor_features() >= _WIDE_FEATURES


def largest_factor() -> int:
    """Of the signed bytes of `add_products`. AVX2 adds two products in 16 bits."""
    return 127 if _is_wide() else 64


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
        self.shorts = ir.VectorType(ir.IntType(16), 16)  # half a value

    def address(self, array: Any, place: Any) -> Any:
        data = self._context.make_array(self._types[0])(self._context, self.builder, array).data
        start = self.builder.bitcast(data, self.ir.IntType(8).as_pointer())
        return self.builder.bitcast(self.builder.gep(start, [place]), self.lanes.as_pointer())

    def call(self, name: str, *values: Any, gives: Any = None) -> Any:
        from numba.core.cgutils import get_or_insert_function

        kind = self.ir.FunctionType(gives or values[0].type, [value.type for value in values])
        return self.builder.call(get_or_insert_function(self.builder.module, kind, name), values)

    def parts(self, value: Any, bits: int, count: int = 2) -> list[Any]:
        """The value in equal parts, whose elements have that many bits."""
        size = value.type.count * value.type.element.width // bits
        whole = self.builder.bitcast(value, self.ir.VectorType(self.ir.IntType(bits), size))
        starts = range(0, size, size // count)
        return [self._picked(whole, whole, range(at, at + size // count)) for at in starts]

    def joined(self, one: Any, other: Any) -> Any:
        return self._picked(one, other, range(2 * one.type.count))

    def _picked(self, one: Any, other: Any, places: range) -> Any:
        kind = self.ir.VectorType(self.ir.IntType(32), len(places))
        return self.builder.shuffle_vector(one, other, kind(list(places)))

    def permuted(self, table: Any, places: Any) -> Any:
        """`table[places]`, by bytes. It needs AVX-512."""
        values = (self.builder.bitcast(value, self.bytes) for value in (table, places))
        return self.builder.bitcast(
            self.call("llvm.x86.avx512.permvar.qi.512", *values), self.lanes
        )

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
def repeated(code: _Code, lane: Any) -> Any:
    return code.repeated(lane)


@_instruction("lanes")
def add_products(code: _Code, sums: Any, unsigned: Any, signed: Any) -> Any:
    """Adds to each lane the products of its four pairs of bytes."""
    if _is_wide():
        return code.call("llvm.x86.avx512.vpdpbusd.512", sums, unsigned, signed)
    eight, halves = code.ir.VectorType(code.lanes.element, 8), []
    for factors in zip(code.parts(unsigned, 8), code.parts(signed, 8), strict=True):
        pairs = code.call("llvm.x86.avx2.pmadd.ub.sw", *factors, gives=code.shorts)
        halves.append(
            code.call("llvm.x86.avx2.pmadd.wd", pairs, code.shorts([1] * 16), gives=eight)
        )
    return code.builder.add(sums, code.joined(*halves))


# The next five sum up table entries for 16 rows, from four groups of their four-bit codes at a
# time. What lies between `by_row` and `totals` has another form on each kind of processor.


@_instruction("uint64")
def largest_entry(code: _Code) -> Any:
    """AVX2 adds two entries as bytes."""
    return code.ir.IntType(64)(255 if _is_wide() else 127)


@_instruction("lanes")
def by_row(code: _Code, codes: Any) -> Any:
    """FAISS has 16 bytes for each group, with rows n and n + 8 side by side."""
    order = [16 * group + 2 * (row % 8) + row // 8 for row in range(16) for group in range(4)]
    return code.permuted(codes, code.bytes(order)) if _is_wide() else codes


@_instruction("lanes")
def nibbles(code: _Code, values: Any, is_high: Any) -> Any:
    """The low or high four bits of each byte, as places in the four groups' tables."""
    builder = code.builder
    shifted = builder.select(is_high, builder.lshr(values, code.filled(4)), values)
    return builder.or_(
        builder.and_(shifted, code.filled(0x0F0F0F0F)), code.filled(0x30201000 * _is_wide())
    )


@_instruction("lanes")
def add_entries(code: _Code, sums: Any, tables: Any, places: Any) -> Any:
    builder = code.builder
    if _is_wide():
        entries, ones = code.permuted(tables, places), code.filled(0x01010101)
        return code.call("llvm.x86.avx512.vpdpbusd.512", sums, entries, ones)
    halves = zip(code.parts(tables, 8), code.parts(places, 8), strict=True)
    entries = builder.add(*(code.call("llvm.x86.avx2.pshuf.b", *half) for half in halves))
    # Two rows' bytes are added as one number, and the upper one alone; `totals` parts them.
    both, upper = code.parts(sums, 16)
    entries = builder.bitcast(entries, code.shorts)
    upper = builder.add(upper, builder.lshr(entries, code.shorts([8] * 16)))
    return builder.bitcast(code.joined(builder.add(both, entries), upper), code.lanes)


@_instruction("lanes")
def totals(code: _Code, sums: Any) -> Any:
    """What `add_entries` has added up, a row in each lane."""
    if _is_wide():
        return sums
    builder, (both, upper) = code.builder, code.parts(sums, 16)
    lower = builder.sub(both, builder.shl(upper, code.shorts([8] * 16)))
    eights = (builder.add(*code.parts(rows, 16)) for rows in (lower, upper))
    return builder.zext(code.joined(*eights), code.lanes)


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
