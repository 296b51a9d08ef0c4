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
    """The largest item that has weight, of items that are not negative."""
    top = 0  # such floats are ordered as their bits are, and a maximum of integers vectorises
    for i in range(n):
        pattern = intrinsics.bits(x[i] if w[i] > 0.0 else 0.0)
        top = pattern if pattern > top else top
    return intrinsics.from_bits(top)


def _deviations(x: native.F64, w: native.F64, n: int, centre: float) -> float:
    result, whole = 0.0, n - n % kernels.LANES
    if whole:
        lanes = [0.0] * 32
        for i in range(0, whole, 32):
            for lane in range(32):
                lanes[lane] += (x[i + lane] - centre) * w[i + lane]
        result = _joined(lanes)
    for i in range(whole, n):
        result += (x[i] - centre) * w[i]
    return result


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
        centre = x[0] + _deviations(x, w, sample, x[0]) / total(w, sample)
        for attempt in range(31):
            gaps, squares = _deviations(x, w, n, centre), _products(x, centre, x, centre, w, n)
            offset = gaps / weight
            spread = max(squares - gaps * offset, 0.0)
            # A centre far from the mean cancels digits. Each round brings it some 15 closer.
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
    """The sum of the sizes in two columns. It bounds every item, and is NaN if any is."""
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
    outside, whole = 0.0, n - n % kernels.LANES
    if whole:
        lanes = [0.0] * 32
        for i in range(0, whole, 32):
            for lane in range(32):
                lanes[lane] += 0.0 if (x[i + lane] >= low) & (x[i + lane] <= high) else 1.0
        outside = _joined(lanes)
    for i in range(whole, n):
        outside += 0.0 if low <= x[i] <= high else 1.0
    return outside == 0.0


def widen(x: Reals, n: int, out: native.F64) -> None:
    for i in range(n):
        out[i] = x[i]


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
