"""Sums, moments and range checks. Each runs in `LANES` lanes, which the compiler makes vectors."""

from __future__ import annotations

import math

from streameval import intrinsics, kernels, native
from streameval.intrinsics import Reals


def _joined(lanes: native.F64) -> float:
    for lane in range(16):
        lanes[lane] += lanes[16 + lane]
    for lane in range(8):
        lanes[lane] += lanes[8 + lane]
    for lane in range(4):
        lanes[lane] += lanes[4 + lane]
    return (lanes[0] + lanes[2]) + (lanes[1] + lanes[3])


def total(x: Reals, n: int) -> float:
    result, whole = 0.0, n - n % kernels.LANES
    if whole:
        lanes = [0.0] * 32
        for i in range(0, whole, 32):
            for lane in range(32):
                lanes[lane] += x[i + lane]
        result = _joined(lanes)
    for i in range(whole, n):
        result += x[i]
    return result


def dot(x: Reals, w: Reals, n: int) -> float:
    """The sum of x[i] * w[i]. An infinite x counts for nothing where w is 0."""
    result, whole = 0.0, n - n % kernels.LANES
    if whole:
        lanes = [0.0] * 32
        for i in range(0, whole, 32):
            for lane in range(32):
                wide = x[i + lane]
                lanes[lane] += wide * w[i + lane]
        result = _joined(lanes)
        if result != result:
            result, whole = 0.0, 0
    for i in range(whole, n):
        wide = x[i]
        result += wide * w[i] if w[i] != 0.0 else 0.0
    return result


def add_rows(x: native.F64, n: int, width: int, out: native.F64) -> None:
    """Add up n items as rows of `width`, into `out`. This overwrites `x`."""
    while n > width:
        half = n // width // 2 * width
        n -= half
        for i in range(half):
            x[i] += x[n + i]
    for i in range(width):
        out[i] = x[i]


def largest(x: native.F64, w: native.F64, n: int) -> float:
    """The largest item whose weight is above 0. No item may be negative."""
    # Floats that are not negative sort as their bits do, and a maximum of integers vectorises.
    top = 0
    for i in range(n):
        pattern = intrinsics.bits(x[i] if w[i] > 0.0 else 0.0)
        top = pattern if pattern > top else top
    return intrinsics.from_bits(top)


def _deviations(x: native.F64, w: native.F64, n: int, centre: float, out: native.F64) -> None:
    """Write the weighted totals of x - centre and of its square."""
    out[0] = out[1] = 0.0
    whole = n - n % kernels.LANES
    if whole:
        lanes = [0.0] * 32
        squares = [0.0] * 32
        for i in range(0, whole, 32):
            for lane in range(32):
                gap = x[i + lane] - centre
                lanes[lane] += gap * w[i + lane]
                squares[lane] += gap * w[i + lane] * gap
        out[0], out[1] = _joined(lanes), _joined(squares)
    for i in range(whole, n):
        gap = x[i] - centre
        out[0], out[1] = out[0] + gap * w[i], out[1] + gap * w[i] * gap


def _products(
    x: native.F64, x_centre: float, z: native.F64, z_centre: float, w: native.F64, n: int
) -> float:
    """The weighted total of (x - x_centre) * (z - z_centre)."""
    result, whole = 0.0, n - n % kernels.LANES
    if whole:
        lanes = [0.0] * 32
        for i in range(0, whole, 32):
            for lane in range(32):
                lanes[lane] += (x[i + lane] - x_centre) * w[i + lane] * (z[i + lane] - z_centre)
        result = _joined(lanes)
    for i in range(whole, n):
        result += (x[i] - x_centre) * w[i] * (z[i] - z_centre)
    return result


def moments(x: native.F64, w: native.F64, n: int, weight: float, out: native.F64) -> None:
    """Write the `MOMENTS` of n items, whose weights add up to `weight`."""
    centre = offset = spread = 0.0
    if weight > 0.0:
        first = 0
        while first < n - 1 and w[first] == 0.0:
            first += 1
        x, w, n = intrinsics.after(x, first), intrinsics.after(w, first), n - first
        # Starting from a value that occurs makes the deviations of a constant exactly zero.
        sample = min(n, 64)
        both = [0.0, 0.0]
        _deviations(x, w, sample, x[0], both)
        centre = x[0] + both[0] / total(w, sample)
        for attempt in range(31):
            _deviations(x, w, n, centre, both)
            gaps, squares = both[0], both[1]
            offset = gaps / weight
            spread = max(squares - gaps * offset, 0.0)
            # A centre far from the mean makes digits cancel in the spread. If so, move it and try
            # again. Each round brings it about 15 digits closer.
            if not gaps * offset > 0.25 * squares or attempt == 30 or centre + offset == centre:
                break
            centre += offset
    out[kernels.WEIGHT], out[kernels.CENTRE] = weight, centre
    out[kernels.OFFSET], out[kernels.SPREAD] = offset, spread


def co_moments(
    x: native.F64, z: native.F64, w: native.F64, n: int, weight: float, out: native.F64
) -> None:
    """Write the `MOMENTS` of x, those of z, and the total product of their deviations."""
    second = [0.0] * 4
    moments(x, w, n, weight, out)
    moments(z, w, n, weight, second)
    for i in range(kernels.MOMENTS):
        out[kernels.MOMENTS + i] = second[i]
    around = _products(x, out[kernels.CENTRE], z, second[kernels.CENTRE], w, n)
    out[2 * kernels.MOMENTS] = around - weight * out[kernels.OFFSET] * second[kernels.OFFSET]


def total_size(x: Reals, other: Reals, n: int) -> float:
    """The sum of the absolute values in two columns. It bounds every item, and is NaN if any is."""
    result, whole = 0.0, n - n % kernels.LANES
    if whole:
        lanes = [0.0] * 32
        for i in range(0, whole, 32):
            for lane in range(32):
                lanes[lane] += abs(x[i + lane]) + abs(other[i + lane])
        result = _joined(lanes)
    for i in range(whole, n):
        result += math.fabs(x[i]) + math.fabs(other[i])
    return result


def all_within(x: Reals, n: int, low: float, high: float) -> bool:
    outside = 0
    for i in range(n):
        outside |= 0 if (x[i] >= low) & (x[i] <= high) else -1
    return outside == 0


def widen(x: Reals, n: int, out: native.F64) -> None:
    for i in range(n):
        out[i] = x[i]


def gather(x: Reals, step: int, n: int, out: native.F64) -> None:
    """Copy n items that lie `step` apart."""
    if step == 2:  # one of two columns, which the compiler can take with vector shuffles
        for i in range(n):
            out[i] = x[2 * i]
    else:
        for i in range(n):
            out[i] = x[i * step]


def highest(labels: native.I64, n: int) -> int:
    """The highest of n labels, or -1 if that is higher."""
    top = -1
    for i in range(n):
        top = max(top, labels[i])
    return top


def copy_codes(labels: native.I64, codes: native.I64, n: int, size: int) -> bool:
    """Copy labels, and say whether all lie below `size` and so are their own codes.

    Codes are used as indices, so they are never left in the caller's memory, where another thread
    could change them after the check.
    """
    signs, last = 0, size - 1
    for i in range(n):
        code = codes[i] = labels[i]
        signs |= code | (last - code)
    return signs >= 0


def copy_whole_codes(labels: native.F64, codes: native.I64, n: int, size: int) -> bool:
    """As `copy_codes` for floats, which must also be whole. The two may be the same memory."""
    others, limit = 0, 1.0 * min(size, 0x7FFFFFFF)
    for i in range(n):
        x = labels[i]
        shifted = x + 4503599627370496.0  # adding 2**52 leaves the rounded x in the low bits
        others |= 0 if (x >= 0.0) & (x < limit) & (shifted - 4503599627370496.0 == x) else -1
        codes[i] = intrinsics.bits(shifted) & 0x7FFFFFFF
    return others == 0


def count_equal(y: native.I64, p: native.I64, n: int, size: int, table: native.I64) -> bool:
    """Count equal labels as the pair (0, 0) of `count_pairs`, and others as the pair (0, 1).

    Says whether all of them lie below `size`.
    """
    signs, equal, last = 0, 0, size - 1
    for i in range(n):
        truth, prediction = y[i], p[i]
        signs |= truth | prediction | (last - truth) | (last - prediction)
        equal += truth == prediction
    table[0] += equal
    table[2] += n - equal
    return signs >= 0


def count_pairs(
    y: native.I64, p: native.I64, n: int, shift: int, cells: native.I64, table: native.I64
) -> bool:
    """Count each pair of labels at `(y << shift) + p`, unless some label needs more bits.

    `cells` is scratch for n items. The table has two copies of each count side by side, so that
    neighbouring rows do not wait for one cell.
    """
    seen = 0
    if shift == 1:
        actual = predicted = both = 0
        for i in range(n):
            truth, prediction = y[i], p[i]
            seen |= truth | prediction
            actual += truth & 1
            predicted += prediction & 1
            both += truth & prediction & 1
        table[0] += n - actual - predicted + both
        table[2] += predicted - both
        table[4] += actual - both
        table[6] += both
        return seen >> 1 == 0
    last = (1 << shift) - 1
    for i in range(n):
        truth, prediction = y[i], p[i]
        seen |= truth | prediction
        cells[i] = (((truth & last) << shift) + (prediction & last)) * 2 + (i & 1)
    for i in range(n):
        table[cells[i]] += 1
    return seen >> shift == 0
