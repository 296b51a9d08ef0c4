"""Reduces each row of class scores to its statistics."""

from __future__ import annotations

from streameval import intrinsics, kernels, native
from streameval.intrinsics import Reals
from streameval.kernels import elementary, sums

INF = float("inf")


def from_bfloat(x: native.I64, n: int, out: Reals) -> None:
    for i in range(n):
        pattern = x[i]
        out[i] = intrinsics.from_bits32(pattern << 16)


def _extreme(x: Reals, classes: int, highest: bool) -> float:
    """The highest score or the lowest. NaN may be overlooked."""
    top, whole = x[0], classes - classes % kernels.LANES
    if whole:
        lanes = [top] * 32
        for i in range(0, whole, 32):
            for lane in range(32):
                lanes[lane] = (
                    max(lanes[lane], x[i + lane]) if highest else min(lanes[lane], x[i + lane])
                )
        for lane in range(16):
            other = lanes[16 + lane]
            lanes[lane] = max(lanes[lane], other) if highest else min(lanes[lane], other)
        for lane in range(16):
            top = max(top, lanes[lane]) if highest else min(top, lanes[lane])
    for i in range(whole, classes):
        top = max(top, x[i]) if highest else min(top, x[i])
    return top


def _first(x: Reals, classes: int, top: float) -> int:
    """The first column that holds `top`, or -1 if any holds NaN. It has no branch to mispredict."""
    best = classes
    for j in range(classes):
        found = (j if x[j] == top else classes) | -(x[j] != x[j])
        best = min(best, found)
    return best


def _outranks(score: float, mine: float, is_later: bool) -> bool:
    """Of equal scores the later class ranks higher, as in scikit-learn."""
    return (score > mine) | ((score == mine) & is_later)


def _rank(x: Reals, classes: int, own: int) -> int:
    rank, mine = 0, x[own]
    for j in range(classes):
        rank += _outranks(x[j], mine, j > own)
    return rank


def reduce(
    x: Reals,
    rows: int,
    classes: int,
    own: native.I64,
    wanted: int,
    stats: native.F64,
    stride: int,
    terms: Reals,
) -> None:
    """Write each row's statistic k to `stats[k * stride + row]`. A row with NaN gets NaN for TOP.

    `own` holds the column of each row's truth, or -1 for a class without a score. `wanted` is a sum
    of flags, and `terms` is scratch for all the scores or for `STRIP` items, whichever is less.
    """
    tiled = rows - rows % kernels.LANES if classes < kernels.LANES else 0
    for row in range(0, tiled, 32):
        _tile(x, classes, intrinsics.after(own, row), wanted, stats, stride, terms)
        x, stats = intrinsics.after(x, 32 * classes), intrinsics.after(stats, 32)
    for row in range(tiled, rows):
        truth = own[row] if wanted & kernels.WITH_OWN else -1
        _row(x, classes, truth, wanted, stats, stride, terms)
        x, stats = intrinsics.after(x, classes), intrinsics.after(stats, 1)


def _row(
    x: Reals, classes: int, own: int, wanted: int, out: native.F64, stride: int, terms: Reals
) -> None:
    """Write the statistics of one row, with the vector lanes running along its classes."""
    top = _extreme(x, classes, True)
    best = _first(x, classes, top)
    # `best` is -1 for NaN, or past the end if another thread has changed the scores.
    if not 0 <= best < classes:
        best, top = 0, INF - INF
    out[kernels.BEST * stride], out[kernels.TOP * stride] = best, top
    absent = -INF if wanted & kernels.OF_LOGITS else 0.0
    out[kernels.OWN * stride] = x[own] if own >= 0 else absent
    if wanted & kernels.WITH_RANK:
        out[kernels.RANK * stride] = INF if own < 0 else _rank(x, classes, own)
    if wanted & kernels.WITH_SUM or classes <= 2:
        out[kernels.LOW * stride] = _extreme(x, classes, False)
    out[kernels.TOTAL * stride] = out[kernels.SQUARES * stride] = 0.0
    if wanted & kernels.WITH_SUM:
        _add_terms(x, classes, wanted, out, stride)
    start = 0
    while wanted & kernels.WITH_SOFTMAX and start < classes:
        width = min(classes - start, kernels.STRIP)
        _exp(x, top, width, terms)
        if 0 <= best - start < width:
            terms[best - start] = 0.0
        _add_terms(terms, width, wanted, out, stride)
        x, start = intrinsics.after(x, width), start + width


def _add_terms(x: Reals, n: int, wanted: int, out: native.F64, stride: int) -> None:
    out[kernels.TOTAL * stride] += sums.total(x, n)
    if wanted & kernels.WITH_SQUARES:
        out[kernels.SQUARES * stride] += sums.dot(x, x, n)


def _exp(x: Reals, shift: float, n: int, out: Reals) -> None:
    if intrinsics.is_f32(x):
        elementary.exp32(intrinsics.as_f32(x), shift, n, intrinsics.as_f32(out))
    else:
        for i in range(n):
            out[i] = x[i] - shift
        elementary.exp(intrinsics.as_f64(out), n)


def _transpose(x: Reals, classes: int, tile: Reals) -> None:
    """Copy 32 rows to `tile`, a column after another.

    It takes four columns at a time where it can, which the compiler turns into vector shuffles.
    """
    four = [x[0]] * 128
    for start in range(0, classes if classes >= 4 else 0, 4):
        first = min(start, classes - 4)
        for lane in range(32):
            for j in range(4):
                four[4 * lane + j] = x[lane * classes + first + j]
        for lane in range(32):
            for j in range(4):
                tile[32 * (first + j) + lane] = four[4 * lane + j]
    for j in range(classes if classes < 4 else 0):
        for lane in range(32):
            tile[32 * j + lane] = x[lane * classes + j]


def _tile(
    x: Reals, classes: int, own: native.I64, wanted: int, out: native.F64, stride: int, tile: Reals
) -> None:
    """As `_row` for 32 short rows, transposed into `tile` so that each has a vector lane."""
    _transpose(x, classes, tile)
    top = [tile[0]] * 32
    best = [tile[0]] * 32
    for lane in range(32):
        top[lane], best[lane] = tile[lane], 0.0
    for j in range(1, classes):
        column = j
        for lane in range(32):
            score, highest = tile[32 * j + lane], top[lane]
            best[lane] = column if score > highest else best[lane]
            top[lane] = score if (score > highest) | (score != score) else highest
    for lane in range(32):
        out[kernels.BEST * stride + lane], out[kernels.TOP * stride + lane] = best[lane], top[lane]
    if wanted & kernels.WITH_OWN:
        _tile_truth(tile, classes, own, wanted, out, stride)
    if wanted & kernels.WITH_SUM or classes <= 2:
        low = [tile[0]] * 32
        for lane in range(32):
            low[lane] = tile[lane]
        for j in range(1, classes):
            for lane in range(32):
                low[lane] = min(low[lane], tile[32 * j + lane])
        for lane in range(32):
            out[kernels.LOW * stride + lane] = low[lane]
    if wanted & kernels.WITH_SOFTMAX:
        for j in range(classes):
            column, never = j, -INF
            for lane in range(32):
                score = tile[32 * j + lane] - top[lane]
                tile[32 * j + lane] = never if best[lane] == column else score
        _exp(tile, 0.0, 32 * classes, tile)
    if wanted & (kernels.WITH_SUM | kernels.WITH_SOFTMAX):
        _tile_sums(tile, classes, out, stride)


def _tile_truth(
    tile: Reals, classes: int, own: native.I64, wanted: int, out: native.F64, stride: int
) -> None:
    """Write OWN and RANK for a tile. `own` is never -1 here, since only dicts can lack a score."""
    mine = [tile[0]] * 32
    place = [tile[0]] * 32
    for lane in range(32):
        mine[lane], place[lane] = tile[32 * own[lane] + lane], own[lane]
        out[kernels.OWN * stride + lane] = mine[lane]
    if wanted & kernels.WITH_RANK:
        ranks = [0.0] * 32
        for j in range(classes):
            column = j
            for lane in range(32):
                ahead = _outranks(tile[32 * j + lane], mine[lane], column > place[lane])
                ranks[lane] += 1.0 if ahead else 0.0
        for lane in range(32):
            out[kernels.RANK * stride + lane] = ranks[lane]


def _tile_sums(tile: Reals, classes: int, out: native.F64, stride: int) -> None:
    totals = [0.0] * 32
    squares = [0.0] * 32
    for j in range(classes):
        for lane in range(32):
            wide = tile[32 * j + lane]
            totals[lane] += wide
            squares[lane] += wide * wide
    for lane in range(32):
        out[kernels.TOTAL * stride + lane] = totals[lane]
    for lane in range(32):
        out[kernels.SQUARES * stride + lane] = squares[lane]
