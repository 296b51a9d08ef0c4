"""Triton kernels that read their input once. Importing this module needs Triton.

They only reduce. Sizes and strides are 64-bit arguments on which Triton is told not to specialise,
so that no offset overflows and a batch of another shape needs no compiling.
"""

from __future__ import annotations

import functools
import linecache
import math
from typing import Any, NamedTuple

import torch
import triton
import triton.language as tl

from streameval.device import tracing
from streameval.device.programs import Outputs, Program, Tables, copies_of
from streameval.intake.reduction import Wanted
from streameval.intake.shapes import Shape
from streameval.kernels import BEST, LOW, OWN, RANK, SQUARES, TOP, TOTAL

TILE = 2048  # how many scores one program holds at a time
TILE_ROWS = 4096  # how many rows one program reduces to a partial state
WARPS, TILE_WARPS = 4, 16  # how many warps run each of those two kinds of program
INF = tl.constexpr(math.inf)
LOWEST = tl.constexpr(-3.4028234663852886e38)  # the lowest finite float32
LOG2_E = tl.constexpr(math.log2(math.e))
# Before Triton 3.3, a compiled kernel took other arguments than its function did.
SAME_ARGUMENTS = tuple(map(int, triton.__version__.split(".")[:2])) >= (3, 3)

_compiled: dict[Any, Any] = {}


def _launch(kernel: Any, variant: Any, tiles: int, arguments: list[Any], warps: int) -> None:
    """`variant` stands for the device, and for the types and the constants among the arguments.

    Triton's own search for the compiled variant takes longer than the launch, so it is done once.
    """
    compiled = _compiled.get(variant)
    if compiled is not None and SAME_ARGUMENTS:
        compiled[tiles, 1, 1](*arguments)
    else:
        # Without fused multiply-add, each step is rounded as it is written. Kahan's sum needs that,
        # and so does agreement with the host.
        _compiled[variant] = kernel[(tiles,)](*arguments, num_warps=warps, enable_fp_fusion=False)


@triton.jit
def _add(total: tl.tensor, excess: tl.tensor, term: tl.tensor) -> tl.tuple:
    """One step of Kahan's sum. `excess` is how much too high the total has been rounded."""
    term -= excess
    new = total + term
    return new, (new - total) - term


@triton.jit(do_not_specialize=[*range(9)])
def reduce_rows(
    scores: tl.tensor,
    truth: tl.tensor,
    out: tl.tensor,
    outer_rows: tl.int64,
    inner_rows: tl.int64,
    classes: tl.int64,
    outer_stride: tl.int64,
    inner_stride: tl.int64,
    class_stride: tl.int64,
    ADJACENT: tl.constexpr,
    UNIT: tl.constexpr,
    ROWS: tl.constexpr,
    COLUMNS: tl.constexpr,
    SOFTMAX: tl.constexpr,
    SUM: tl.constexpr,
    WITH_SQUARES: tl.constexpr,
    WITH_RANK: tl.constexpr,
) -> None:
    """Write the statistics of ROWS rows of (outer, inner, classes) scores, in the order of `held`.

    ADJACENT names the axis whose stride is 1, if there is one. If UNIT is above 1, every row starts
    on a 16-byte boundary, and the classes and the rows' strides are given in units of that many
    items. From these the compiler learns that it may use wide loads.
    """
    tiles = (inner_rows + ROWS - 1) // ROWS
    program = tl.program_id(0).to(tl.int64)
    outer = program // tiles
    inner = program % tiles * ROWS + tl.arange(0, ROWS)
    row, exists = outer * inner_rows + inner, inner < inner_rows
    offset = outer * outer_stride + (inner if ADJACENT == "rows" else inner * inner_stride)
    starts, width = scores + offset * UNIT, classes.to(tl.int32) * UNIT
    if UNIT > 1:
        starts = tl.multiple_of(starts, 16)
    if SOFTMAX or SUM or WITH_RANK:
        # A truth with no column reads one that exists. The host drops or refuses that row.
        label = tl.load(truth + row, exists, 0).to(tl.int64)
        column = tl.minimum(tl.maximum(label, 0), width - 1)
        own = tl.load(starts + column * class_stride, exists, 0.0).to(tl.float32)
        true_column = column.to(tl.int32)[:, None]

    # A lane is one place in the tile. It sees every COLUMNS-th score of its row.
    lanes = tl.arange(0, COLUMNS)[None, :]
    tops = tl.full((ROWS, COLUMNS), -INF, tl.float32)
    lows = tl.full((ROWS, COLUMNS), INF, tl.float32)
    bests = tl.full((ROWS, COLUMNS), 0, tl.int32)
    ahead = tl.full((ROWS, COLUMNS), 0, tl.int32)
    base = tl.full((ROWS,), LOWEST, tl.float32)
    total = tl.full((ROWS,), 0.0, tl.float32)
    total_excess, squares, squares_excess = total, total, total
    for start in range(0, width, COLUMNS):
        columns = start + lanes
        inside = exists[:, None] & (columns < width)
        steps = columns if ADJACENT == "classes" else columns.to(tl.int64) * class_stride
        x = tl.load(starts[:, None] + steps, inside, -INF).to(tl.float32)
        if SOFTMAX:
            # The sums are of exp(score - base). The base rises only in whole steps, so the
            # rounding of each rescaling has shrunk by a factor of e before the next adds to it.
            higher = tl.maximum(base, tl.ceil(tl.max(x, 1)))
            shrink, base = tl.exp(base - higher), higher
            # Each lane's highest score is left out of the sums until the end, since it may be the
            # row's best, which TOTAL and SQUARES exclude.
            terms = tl.exp2((tl.minimum(x, tops) - base[:, None]) * LOG2_E)
            total, total_excess = _add(total * shrink, total_excess * shrink, tl.sum(terms, 1))
            if WITH_SQUARES:
                shrink *= shrink
                squares, squares_excess = _add(
                    squares * shrink, squares_excess * shrink, tl.sum(terms * terms, 1)
                )
        if SUM:
            lows = tl.minimum(lows, tl.where(inside, x, INF))
            total, total_excess = _add(total, total_excess, tl.sum(tl.where(inside, x, 0.0), 1))
        if WITH_RANK:  # of equal scores the later class ranks higher
            tied = (x == own[:, None]) & (columns > true_column)
            ahead += (inside & ((x > own[:, None]) | tied)).to(tl.int32)
        bests = tl.where(x > tops, start, bests)
        tops = tl.maximum(tops, x, propagate_nan=tl.PropagateNan.ALL)

    bests += lanes
    has_nan = tl.max((tops != tops).to(tl.int32), 1) > 0
    top = tl.max(tops, 1)
    best = tl.min(tl.where(tops == top[:, None], bests, width - 1), 1)
    n = outer_rows * inner_rows
    tl.store(out + row, best.to(tl.float32), exists)
    tl.store(out + n + row, tl.where(has_nan, float("nan"), top), exists)
    at = out + 2 * n + row
    if SOFTMAX or SUM or WITH_RANK:
        tl.store(at, own, exists)
        at += n
    if WITH_RANK:
        tl.store(at, tl.sum(ahead, 1).to(tl.float32), exists)
        at += n
    if SUM:
        tl.store(at, total, exists)
        tl.store(at + n, tl.min(lows, 1), exists)
    if SOFTMAX:
        rest = tl.where(bests == best[:, None], 0.0, tl.exp(tops - top[:, None]))
        grow = tl.exp(base - top)
        tl.store(at, total * grow + tl.sum(rest, 1), exists)
        if WITH_SQUARES:
            tl.store(at + n, squares * grow * grow + tl.sum(rest * rest, 1), exists)


def held(wanted: Wanted) -> list[int]:
    """The statistics that `reduce_rows` writes, in its order."""
    sums = [TOTAL] + ([SQUARES] * wanted.squares if wanted.logits else [LOW])
    return [BEST, TOP] + [OWN] * wanted.truth + [RANK] * wanted.rank + sums * wanted.total


def row_axes(shape: Shape, strides: Shape) -> list[tuple[int, int]]:
    """The size and stride of each axis but the last, with neighbours joined where they can be."""
    axes: list[tuple[int, int]] = []
    for size, stride in zip(shape[:-1], strides, strict=False):
        if axes and axes[-1][1] == size * stride:
            axes[-1] = axes[-1][0] * size, stride
        elif size > 1:
            axes.append((size, stride))
    return axes


class Tiling(NamedTuple):
    """How `reduce_rows` reads scores of one shape and layout, and its arguments for them."""

    names: list[int]
    rows: int
    tiles: int
    sizes: tuple[int, ...]
    constants: tuple[Any, ...]


@functools.lru_cache(maxsize=1024)
def _tiling(shape: Shape, strides: Shape, is_aligned: bool, wanted: Wanted) -> Tiling | None:
    axes = row_axes(shape, strides)
    if len(axes) > 2:
        return None
    (outer, outer_stride), (inner, inner_stride) = [(1, 0)] * (2 - len(axes)) + axes
    classes, class_stride, unit = shape[-1], strides[-1], 1
    if class_stride == 1:
        adjacent, columns = "classes", min(TILE, 1 << (classes - 1).bit_length())
        if is_aligned and (classes | outer_stride | inner_stride) % 8 == 0:
            unit = 8
    else:
        adjacent, columns = "rows" if inner_stride == 1 else "neither", 8 if classes <= 256 else 64
    rows = TILE // columns
    softmax, plain_sum = wanted.total and wanted.logits, wanted.total and not wanted.logits
    return Tiling(
        held(wanted),
        outer * inner,
        outer * -(-inner // rows),
        (outer, inner, classes // unit, outer_stride // unit, inner_stride // unit, class_stride),
        (adjacent, unit, rows, columns, softmax, plain_sum, wanted.squares, wanted.rank),
    )


def statistics(scores: Any, truth: Any, wanted: Wanted) -> tuple[list[int], Any] | None:
    """The statistics of scores whose classes come last, as the rows of one float32 tensor.

    None if the rows lie along more than two strides, or if float32 would lose digits that the
    input has: those of float64 scores, or of the squares of stated probabilities.
    """
    scores = scores.resolve_neg()
    tiling = _tiling(scores.shape, scores.stride(), scores.data_ptr() % 16 == 0, wanted)
    if tiling is None or scores.itemsize > 4 or (wanted.squares and not wanted.logits):
        return None
    names, rows, tiles, sizes, constants = tiling
    out = scores.new_empty((len(names), rows), dtype=torch.float32)
    truth = None if truth is None else truth.contiguous()
    variant = scores.device, scores.dtype, getattr(truth, "dtype", None), constants
    _launch(reduce_rows, variant, tiles, [scores, truth, out, *sizes, *constants], WARPS)
    return names, out


@functools.cache
def _jitted(source: str) -> Any:
    """Compile a kernel's source. It is put in `linecache`, where Triton's `inspect` will look."""
    name = f"<streameval kernel {hash(source)}>"
    linecache.cache[name] = len(source), None, source.splitlines(keepends=True), name
    scope: dict[str, Any] = {"tl": tl, "__name__": __name__}
    exec(compile(source, name, "exec"), scope)
    kernel = scope["reduce_tile"]
    arguments = kernel.__code__.co_argcount - 1  # all but ROWS
    return triton.jit(kernel, do_not_specialize=[*range(arguments)])


@functools.lru_cache(maxsize=1024)
def _traced(program: Program, types: tuple[Any, ...], tables: tuple[Any, ...]) -> tracing.Kernel:
    return tracing.trace(program, dict(types), list(tables))


def run(column: Any, program: Any, given: dict[Any, Any], tables: Tables) -> Outputs:
    """What `programs.Eager.run` gives, in one pass over the columns."""
    types = tuple([(name, getattr(each, "dtype", "")) for name, each in given.items()])
    kernel, n = _traced(program, types, tuple(tables)), len(column)
    filled, arguments = {}, list(given.values())
    for name, (size, is_real) in tables.items():
        copies, dtype = copies_of(size), torch.float64 if is_real else torch.int64
        filled[name] = column.new_zeros((size, copies), dtype=dtype)
        arguments += [filled[name], copies]
    columns = {name: column.new_empty(n, dtype=torch.int64) for name in kernel.columns}
    tiles = -(-n // TILE_ROWS)
    cells = column.new_empty((tiles, kernel.cells), dtype=torch.float64)
    arguments += [*columns.values(), n, cells, TILE_ROWS]
    variant = column.device, kernel.source, types, TILE_ROWS
    _launch(_jitted(kernel.source), variant, tiles, arguments, TILE_WARPS)
    return Outputs(cells, filled, columns)
