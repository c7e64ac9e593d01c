"""Row operations in explicit vector instructions: numba's own loops are several times slower on rows this short.

Each takes C-contiguous float64 arrays whose rows are a multiple of LANES long.
"""

from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from pgm_narr.lattice.machine import LANES

_VECTOR = ir.VectorType(ir.DoubleType(), LANES)


def _row(context: Any, builder: Any, kind: Any, array: Any, row: Any) -> tuple[Any, Any]:
    """A pointer to one row of a matrix as vectors, and how many there are."""
    matrix = context.make_array(kind)(context, builder, array)
    width = builder.extract_value(matrix.shape, 1)
    start = builder.gep(matrix.data, [builder.mul(row, width)])
    return builder.bitcast(start, _VECTOR.as_pointer()), builder.udiv(width, width.type(LANES))


def _load(builder: Any, pointer: Any, index: Any) -> Any:
    return builder.load(builder.gep(pointer, [index]), align=8)


def _splat(builder: Any, value: Any) -> Any:
    vector = _VECTOR(ir.Undefined)
    for lane in range(LANES):
        vector = builder.insert_element(vector, value, ir.IntType(32)(lane))
    return vector


def _reduction(combine: Callable[..., Any], gather: Callable[..., Any], identity: float) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        left, chunks = _row(context, builder, signature.args[0], *arguments[:2])
        right, _ = _row(context, builder, signature.args[2], *arguments[2:])
        total = cgutils.alloca_once_value(builder, _VECTOR([identity] * LANES))
        with cgutils.for_range(builder, chunks) as loop:
            term = combine(builder, _load(builder, left, loop.index), _load(builder, right, loop.index))
            builder.store(gather(builder, builder.load(total), term), total)
        lanes = [builder.extract_element(builder.load(total), ir.IntType(32)(lane)) for lane in range(LANES)]
        while len(lanes) > 1:
            lanes = [gather(builder, *pair) for pair in zip(lanes[::2], lanes[1::2], strict=True)]
        return lanes[0]

    @intrinsic
    def reduce_rows(typing_context: Any, left: Any, left_row: Any, right: Any, right_row: Any) -> Any:
        return types.float64(left, types.intp, right, types.intp), generate

    return reduce_rows


def _larger(builder: Any, left: Any, right: Any) -> Any:
    return builder.select(builder.fcmp_ordered(">", left, right), left, right)


max_plus = _reduction(ir.IRBuilder.fadd, _larger, float("-inf"))  # (left[i] + right[j]).max()
dot = _reduction(ir.IRBuilder.fmul, ir.IRBuilder.fadd, 0.0)  # left[i] @ right[j]


@intrinsic
def add_scaled(typing_context: Any, target: Any, target_row: Any, source: Any, source_row: Any, scale: Any) -> Any:
    """target[target_row] += scale * source[source_row]"""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        into, chunks = _row(context, builder, signature.args[0], *arguments[:2])
        origin, _ = _row(context, builder, signature.args[2], *arguments[2:4])
        scales = _splat(builder, arguments[4])
        with cgutils.for_range(builder, chunks) as loop:
            term = builder.fmul(scales, _load(builder, origin, loop.index))
            place = builder.gep(into, [loop.index])
            builder.store(builder.fadd(_load(builder, into, loop.index), term), place, align=8)
        return context.get_dummy_value()

    return types.void(target, types.intp, source, types.intp, types.float64), generate


@intrinsic
def above(
    typing_context: Any, left: Any, left_row: Any, right: Any, right_row: Any, first: Any, base: Any, cut: Any
) -> Any:
    """A bit for each of the 64 columns from `first`: whether base + (left[i] + right[j]) > cut there."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        lefts, chunks = _row(context, builder, signature.args[0], *arguments[:2])
        rights, _ = _row(context, builder, signature.args[2], *arguments[2:4])
        word = ir.IntType(64)
        skipped = builder.udiv(arguments[4], word(LANES))
        remaining, most = builder.sub(chunks, skipped), word(64 // LANES)
        bases, cuts = _splat(builder, arguments[5]), _splat(builder, arguments[6])
        mask = cgutils.alloca_once_value(builder, word(0))
        with cgutils.for_range(
            builder, builder.select(builder.icmp_signed("<", remaining, most), remaining, most)
        ) as loop:
            chunk = builder.add(loop.index, skipped)
            sums = builder.fadd(bases, builder.fadd(_load(builder, lefts, chunk), _load(builder, rights, chunk)))
            bits = builder.zext(builder.bitcast(builder.fcmp_ordered(">", sums, cuts), ir.IntType(LANES)), word)
            builder.store(
                builder.or_(builder.load(mask), builder.shl(bits, builder.mul(loop.index, word(LANES)))), mask
            )
        return builder.load(mask)

    return types.int64(left, types.intp, right, types.intp, types.int64, types.float64, types.float64), generate


@intrinsic
def lowest_bit(typing_context: Any, mask: Any) -> Any:
    """The place of the lowest set bit."""
    return types.uint64(types.int64), lambda context, builder, _, values: builder.cttz(values[0], cgutils.true_bit)
