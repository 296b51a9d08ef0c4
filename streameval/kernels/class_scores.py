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


def _rank(x: Reals, classes: int, own: int) -> int:
    """Of equal scores the later class ranks higher, as in scikit-learn."""
    rank, mine = 0, x[own]
    for j in range(classes):
        rank += (x[j] > mine) | ((x[j] == mine) & (j > own))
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
    of flags, and `terms` is scratch for `STRIP` items.
    """
    group = 1 if rows == 1 else max(1, kernels.STRIP // classes)
    group -= group % kernels.LANES if group > kernels.LANES else 0
    first = 0
    while first < rows:
        count = min(group, rows - first)
        out = intrinsics.after(stats, first)
        _best(x, count, classes, out, intrinsics.after(out, kernels.TOP * stride))
        if wanted & kernels.WITH_OWN:
            _of_truth(x, count, classes, intrinsics.after(own, first), wanted, out, stride)
        if wanted & kernels.WITH_SUM or classes <= 2:
            _lowest(x, count, classes, out, stride)
        if wanted & (kernels.WITH_SUM | kernels.WITH_SOFTMAX):
            for row in range(count):
                out[kernels.TOTAL * stride + row] = out[kernels.SQUARES * stride + row] = 0.0
        if wanted & kernels.WITH_SUM:
            _add_terms(x, count, classes, wanted, out, stride)
        if wanted & kernels.WITH_SOFTMAX:
            _softmax(x, count, classes, wanted, out, stride, terms)
        x = intrinsics.after(x, count * classes)
        first += count


def _best(x: Reals, rows: int, classes: int, best: native.F64, tops: native.F64) -> None:
    """Short rows go in groups, with a lane for each row. A long row fills the lanes by itself."""
    grouped = rows - rows % kernels.LANES if classes < kernels.LANES else 0
    for row in range(0, grouped, 32):
        highest = [x[0]] * 32
        found = [x[0]] * 32
        for lane in range(32):
            highest[lane], found[lane] = x[lane * classes], 0.0
        for j in range(1, classes):
            column = j
            for lane in range(32):
                score, top = x[lane * classes + j], highest[lane]
                found[lane] = column if score > top else found[lane]
                highest[lane] = score if (score > top) | (score != score) else top
        for lane in range(32):
            best[row + lane], tops[row + lane] = found[lane], highest[lane]
        x = intrinsics.after(x, 32 * classes)
    for row in range(grouped, rows):
        top = _extreme(x, classes, True)
        first = _first(x, classes, top)
        known = 0 <= first < classes  # it is past the end if another thread has changed the scores
        best[row], tops[row] = first if known else 0, top if known else INF - INF
        x = intrinsics.after(x, classes)


def _of_truth(
    x: Reals, rows: int, classes: int, own: native.I64, wanted: int, out: native.F64, stride: int
) -> None:
    absent = -INF if wanted & kernels.OF_LOGITS else 0.0
    for row in range(rows):
        out[kernels.OWN * stride + row] = x[own[row]] if own[row] >= 0 else absent
        if wanted & kernels.WITH_RANK:
            out[kernels.RANK * stride + row] = INF if own[row] < 0 else _rank(x, classes, own[row])
        x = intrinsics.after(x, classes)


def _lowest(x: Reals, rows: int, classes: int, out: native.F64, stride: int) -> None:
    """Short rows go a column at a time, so that no comparison waits for the one before."""
    low, few = intrinsics.after(out, kernels.LOW * stride), classes < kernels.LANES
    for row in range(rows):
        low[row] = (
            x[row * classes]
            if few
            else _extreme(intrinsics.after(x, row * classes), classes, False)
        )
    for j in range(1, classes if few else 0):
        for row in range(rows):
            low[row] = min(low[row], x[row * classes + j])


def _softmax(
    x: Reals, rows: int, classes: int, wanted: int, out: native.F64, stride: int, terms: Reals
) -> None:
    """Several short rows share one strip of `terms`, and a long row takes several strips."""
    start = 0
    while start < classes:
        width = min(classes - start, kernels.STRIP)
        for row in range(rows):
            top = out[kernels.TOP * stride + row]
            for j in range(width):
                terms[row * width + j] = x[row * classes + start + j] - top
            best = intrinsics.truncate(out[kernels.BEST * stride + row]) - start
            if 0 <= best < width:
                terms[row * width + best] = -INF
        if intrinsics.is_f32(terms):
            elementary.exp32(intrinsics.as_f32(terms), rows * width)
        else:
            elementary.exp(intrinsics.as_f64(terms), rows * width)
        _add_terms(terms, rows, width, wanted, out, stride)
        start += width


def _add_terms(x: Reals, rows: int, width: int, wanted: int, out: native.F64, stride: int) -> None:
    for row in range(rows):
        out[kernels.TOTAL * stride + row] += sums.total(x, width)
        if wanted & kernels.WITH_SQUARES:
            out[kernels.SQUARES * stride + row] += sums.dot(x, x, width)
        x = intrinsics.after(x, width)
