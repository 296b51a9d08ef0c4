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


def _lowest(x: Reals, classes: int) -> float:
    """The lowest score. NaN may be overlooked."""
    low, whole = x[0], classes - classes % kernels.LANES
    if whole:
        lanes = [low] * 32
        for i in range(0, whole, 32):
            for lane in range(32):
                lanes[lane] = min(lanes[lane], x[i + lane])
        for lane in range(16):
            lanes[lane] = min(lanes[lane], lanes[16 + lane])
        for lane in range(16):
            low = min(low, lanes[lane])
    for i in range(whole, classes):
        low = min(low, x[i])
    return low


def _challenge(scores: Reals, column: int, top: Reals, best: native.I64, lanes: int) -> None:
    """Raise each lane's `top` to its score, and where it rises note `column` in `best`.

    Columns must come in ascending order. A NaN leaves a number above every column in `best`.
    Written with `max`, the loops compile to vectors without a branch.
    """
    for lane in range(lanes):
        score = scores[lane]
        risen = column if score > top[lane] else 0
        best[lane] = max(best[lane], 1 << 30 if score != score else risen)
    for lane in range(lanes):
        top[lane] = max(top[lane], scores[lane])


def _best(x: Reals, classes: int) -> int:
    """The first column with the highest score, or a number that is no column if any is NaN."""
    top = [x[0]] * 32
    best = [0] * 32
    if classes < kernels.LANES:
        for j in range(classes):
            _challenge(intrinsics.after(x, j), j, top, best, 1)
        return best[0]
    for lane in range(32):
        top[lane] = x[lane]
    for start in range(0, classes, 32):
        at = min(start, classes - 32)  # the last stretch may overlap the one before
        _challenge(intrinsics.after(x, at), at, top, best, 32)
    some = [x[0]] * 16
    for lane in range(16):
        some[lane] = max(top[lane], top[16 + lane])
    for lane in range(8):
        some[lane] = max(some[lane], some[8 + lane])
    for lane in range(4):
        some[lane] = max(some[lane], some[4 + lane])
    highest, first = max(max(some[0], some[1]), max(some[2], some[3])), classes
    for place in range(32):
        found = best[place] + place if top[place] == highest else classes
        first = min(first, found | -(best[place] >= classes))
    return first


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
    tiled = rows - rows % kernels.LANES if classes * kernels.LANES <= kernels.STRIP else 0
    for row in range(0, tiled, 32):
        _tile(x, classes, intrinsics.after(own, row), wanted, stats, stride, terms)
        x, stats = intrinsics.after(x, 32 * classes), intrinsics.after(stats, 32)
    for row in range(tiled, rows):
        truth = own[row] if wanted & kernels.WITH_OWN else -1
        _row(x, classes, truth, wanted, stats, stride, terms)
        x, stats = intrinsics.after(x, classes), intrinsics.after(stats, 1)


def best_columns(stats: native.F64, rows: int, out: native.I64) -> None:
    """Write each row's statistic BEST as an integer."""
    for row in range(rows):
        out[row] = intrinsics.truncate(stats[kernels.BEST * rows + row])


def _row(
    x: Reals, classes: int, own: int, wanted: int, out: native.F64, stride: int, terms: Reals
) -> None:
    """Write the statistics of one row, with the vector lanes running along its classes."""
    best = _best(x, classes)
    if 0 <= best < classes:
        top = x[best]
    else:
        best, top = 0, INF - INF
    out[kernels.BEST * stride], out[kernels.TOP * stride] = best, top
    absent = -INF if wanted & kernels.OF_LOGITS else 0.0
    out[kernels.OWN * stride] = x[own] if own >= 0 else absent
    if wanted & kernels.WITH_RANK:
        out[kernels.RANK * stride] = INF if own < 0 else _rank(x, classes, own)
    if wanted & kernels.WITH_SUM or classes <= 2:
        out[kernels.LOW * stride] = _lowest(x, classes)
    out[kernels.TOTAL * stride] = out[kernels.SQUARES * stride] = 0.0
    if wanted & kernels.WITH_SUM:
        _add_terms(x, classes, wanted, out, stride)
    if wanted & kernels.WITH_SOFTMAX and classes <= kernels.STRIP:
        _prefetch(intrinsics.after(x, classes), classes)  # the next row arrives meanwhile
    start = 0
    while wanted & kernels.WITH_SOFTMAX and start < classes:
        width = min(classes - start, kernels.STRIP)
        _exp(x, top, width, terms)
        if 0 <= best - start < width:
            terms[best - start] = 0.0
        _add_terms(terms, width, wanted, out, stride)
        x, start = intrinsics.after(x, width), start + width


def _prefetch(x: Reals, n: int) -> None:
    if native.is_compiled():
        for cell in range(0, n // 2 if intrinsics.is_f32(x) else n, 8):
            native.prefetch(intrinsics.as_i64(x), cell)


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
    best = [0] * 32
    for lane in range(32):
        top[lane] = tile[lane]
    for j in range(classes):
        _challenge(intrinsics.after(tile, 32 * j), j, top, best, 32)
    columns, undefined = classes, INF - INF
    for lane in range(32):
        out[kernels.BEST * stride + lane] = best[lane] if best[lane] < columns else 0
    for lane in range(32):
        highest = top[lane]
        out[kernels.TOP * stride + lane] = highest if best[lane] < columns else undefined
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
