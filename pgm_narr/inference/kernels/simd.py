"""Row operations in explicit vector instructions: numba's own loops are several times slower on rows this short.

Each takes C-contiguous float64 arrays whose rows are a multiple of LANES long.
"""

from collections.abc import Callable
from functools import partial, reduce
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from pgm_narr.core.jit import inlined
from pgm_narr.lattice.machine import LANES, TILE

_VECTOR = ir.VectorType(ir.DoubleType(), LANES)


def _row(context: Any, builder: Any, kind: Any, array: Any, row: Any) -> tuple[Any, Any]:
    """A pointer to one row of a matrix as vectors, and how many there are."""
    matrix = context.make_array(kind)(context, builder, array)
    width = builder.extract_value(matrix.shape, 1)
    start = builder.gep(matrix.data, [builder.mul(row, width)])
    return builder.bitcast(start, _VECTOR.as_pointer()), builder.udiv(width, width.type(LANES))


def _load(builder: Any, pointer: Any, index: Any) -> Any:
    return builder.load(builder.gep(pointer, [index]), align=8)


def _splat(builder: Any, value: Any, kind: Any = _VECTOR) -> Any:
    vector = kind(ir.Undefined)
    for lane in range(kind.count):
        vector = builder.insert_element(vector, value, ir.IntType(32)(lane))
    return vector


def _rows(context: Any, builder: Any, kind: Any, array: Any, rows: Any) -> list[Any]:
    return [_row(context, builder, kind, array, row)[0] for row in cgutils.unpack_tuple(builder, rows)]


def _across(builder: Any, gather: Callable[..., Any], totals: list[Any]) -> list[Any]:
    """Each vector's lanes gathered into one number. Four vectors share the work, as in a transposition."""

    def folded(left: Any, right: Any, low: list[int], high: list[int]) -> Any:
        masks = (ir.VectorType(ir.IntType(32), LANES)(lanes) for lanes in (low, high))
        return gather(builder, *(builder.shuffle_vector(left, right, mask) for mask in masks))

    four = (totals * 4)[:4]
    pairs = [folded(four[first], four[first + 1], [0, 4, 2, 6], [1, 5, 3, 7]) for first in (0, 2)]
    whole = folded(pairs[0], pairs[1], [0, 1, 4, 5], [2, 3, 6, 7])
    return [builder.extract_element(whole, ir.IntType(32)(lane)) for lane in range(len(totals))]


def _reduction(combine: Callable[..., Any], gather: Callable[..., Any], identity: float) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        lefts = _rows(context, builder, signature.args[0], *arguments[:2])
        right, chunks = _row(context, builder, signature.args[2], *arguments[2:])
        totals = [cgutils.alloca_once_value(builder, _VECTOR([identity] * LANES)) for _ in lefts]
        with cgutils.for_range(builder, chunks) as loop:
            shared = _load(builder, right, loop.index)
            for left, total in zip(lefts, totals, strict=True):
                term = combine(builder, _load(builder, left, loop.index), shared)
                builder.store(gather(builder, builder.load(total), term), total)
        results = _across(builder, gather, [builder.load(total) for total in totals])
        return context.make_tuple(builder, signature.return_type, results)

    @intrinsic
    def reduce_rows(typing_context: Any, left: Any, rows: Any, right: Any, right_row: Any) -> Any:
        result, rows = types.UniTuple(types.float64, len(rows)), types.UniTuple(types.intp, len(rows))
        return result(left, rows, right, types.intp), generate

    return reduce_rows


def _accumulation(combine: Callable[..., Any], gather: Callable[..., Any]) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        into, chunks = _row(context, builder, signature.args[0], *arguments[:2])
        sources = _rows(context, builder, signature.args[2], *arguments[2:4])
        values = [_splat(builder, each) for each in cgutils.unpack_tuple(builder, arguments[4])]
        with cgutils.for_range(builder, chunks) as loop:
            pairs = zip(sources, values, strict=True)
            terms = [combine(builder, _load(builder, source, loop.index), value) for source, value in pairs]
            total = gather(builder, _load(builder, into, loop.index), reduce(partial(gather, builder), terms))
            builder.store(total, builder.gep(into, [loop.index]), align=8)
        return context.get_dummy_value()

    @intrinsic
    def accumulate(typing_context: Any, target: Any, target_row: Any, source: Any, rows: Any, values: Any) -> Any:
        rows, values = types.UniTuple(types.intp, len(rows)), types.UniTuple(types.float64, len(rows))
        return types.void(target, types.intp, source, rows, values), generate

    return accumulate


def _larger(builder: Any, left: Any, right: Any) -> Any:
    return builder.select(builder.fcmp_ordered(">", left, right), left, right)


# Each takes a tuple of one row, or of four, which is faster.
max_plus = _reduction(ir.IRBuilder.fadd, _larger, float("-inf"))  # (left[rows] + right[j]).max(axis=1)
dot = _reduction(ir.IRBuilder.fmul, ir.IRBuilder.fadd, 0.0)  # left[rows] @ right[j]
add_scaled = _accumulation(ir.IRBuilder.fmul, ir.IRBuilder.fadd)  # target[i] += values @ source[rows]
raise_to = _accumulation(ir.IRBuilder.fadd, _larger)  # target[i] = max(target[i], each source[row] + its value)


@inlined
def four(first: int, last: int) -> tuple[Any, Any, Any, Any]:
    """The next four places, of which none is past the `last`."""
    second, third, fourth = min(first + 1, last), min(first + 2, last), min(first + 3, last)
    return np.uint64(first), np.uint64(second), np.uint64(third), np.uint64(fourth)


def _over_a_group(reduce_rows: Any) -> Any:
    def over(matrix: Any, order: Any, first: int, stop: int, onward: Any, out: Any, row: int) -> None:
        while first + 1 < stop:  # a short last batch repeats its last state
            a, b = order[first], order[first + 1]
            c, d = order[min(first + 2, stop - 1)], order[min(first + 3, stop - 1)]
            out[row, a], out[row, b], out[row, c], out[row, d] = reduce_rows(matrix, (a, b, c, d), onward, 0)
            first += 4
        if first < stop:
            out[row, order[first]] = reduce_rows(matrix, (order[first],), onward, 0)[0]

    return inlined(over)


# For each state in order[first:stop]: out[row, state] = that state's row of the matrix, reduced with onward[0].
# Passing them arrays has a cost, so `best_paths`, which a search calls most, spells the loop out.
group_max_plus, group_dot = _over_a_group(max_plus), _over_a_group(dot)


def _by_columns(combine: Callable[..., Any], gather: Callable[..., Any], identity: float) -> Any:
    wide = ir.VectorType(ir.DoubleType(), 8)  # the compiler halves them where the processor must
    parts = TILE // wide.count

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        kinds = map(context.make_array, signature.args)
        arrays = [kind(context, builder, each) for kind, each in zip(kinds, arguments, strict=True)]
        rows, width = cgutils.unpack_tuple(builder, arrays[0].shape)
        totals = [cgutils.alloca_once(builder, wide) for _ in range(parts)]

        def tile_at(array: Any, offset: Any) -> Any:
            return builder.bitcast(builder.gep(array.data, [offset]), wide.as_pointer())

        with cgutils.for_range(builder, builder.udiv(width, width.type(TILE))) as tile:
            column = builder.mul(tile.index, width.type(TILE))
            for total in totals:
                builder.store(wide([identity] * wide.count), total)
            with cgutils.for_range(builder, rows) as row:
                cells = tile_at(arrays[0], builder.add(builder.mul(row.index, width), column))
                value = _splat(builder, _load(builder, arrays[1].data, row.index), wide)
                for part, total in enumerate(totals):
                    term = combine(builder, _load(builder, cells, width.type(part)), value)
                    builder.store(gather(builder, builder.load(total), term), total)
            for part, total in enumerate(totals):
                builder.store(builder.load(total), builder.gep(tile_at(arrays[2], column), [width.type(part)]), align=8)
        return context.get_dummy_value()

    @intrinsic
    def reduce_columns(typing_context: Any, matrix: Any, values: Any, out: Any) -> Any:
        return types.void(matrix, values, out), generate

    return reduce_columns


# For a matrix whose rows are a multiple of TILE long, and a value for each row. They are faster than going by rows.
column_max_plus = _by_columns(ir.IRBuilder.fadd, _larger, float("-inf"))  # out = (matrix + values[:, None]).max(axis=0)
column_dot = _by_columns(ir.IRBuilder.fmul, ir.IRBuilder.fadd, 0.0)  # out = values @ matrix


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
        count = builder.select(builder.icmp_signed("<", remaining, most), remaining, most)
        with cgutils.for_range(builder, count) as loop:
            chunk = builder.add(loop.index, skipped)
            sums = builder.fadd(bases, builder.fadd(_load(builder, lefts, chunk), _load(builder, rights, chunk)))
            bits = builder.zext(builder.bitcast(builder.fcmp_ordered(">", sums, cuts), ir.IntType(LANES)), word)
            placed = builder.shl(bits, builder.mul(loop.index, word(LANES)))
            builder.store(builder.or_(builder.load(mask), placed), mask)
        return builder.load(mask)

    return types.int64(left, types.intp, right, types.intp, types.int64, types.float64, types.float64), generate


@intrinsic
def lowest_bit(typing_context: Any, mask: Any) -> Any:
    """The place of the lowest set bit."""
    return types.uint64(types.int64), lambda context, builder, _, values: builder.cttz(values[0], cgutils.true_bit)
