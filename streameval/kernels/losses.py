"""The term that each row adds to a mean loss. Float32 is widened before any arithmetic."""

from __future__ import annotations

import math

from streameval import intrinsics, kernels, native
from streameval.intrinsics import Reals
from streameval.kernels import elementary, sums

INF = float("inf")


def _error(y: float, p: float) -> float:
    return y - p


def terms(
    term: int, a: float, y: Reals, p: Reals, n: int, out: native.F64, spare: native.F64
) -> None:
    """Write the terms of n valid rows. `a` is the term's parameter, and `spare` is scratch."""
    if term == kernels.SQUARED_LOG:
        _squared_log(y, p, n, out)
    elif term == kernels.TWEEDIE:
        if a == 1.5:
            _tweedie_of_roots(y, p, n, out)
        else:
            _tweedie(a, y, p, n, out, spare)
    else:
        _simple_terms(term, a, y, p, n, out)


def _simple_terms(term: int, a: float, y: Reals, p: Reals, n: int, out: native.F64) -> None:
    if term == kernels.ABSOLUTE:
        for i in range(n):
            out[i] = math.fabs(_error(y[i], p[i]))
    elif term == kernels.SQUARED:
        for i in range(n):
            error = _error(y[i], p[i])
            out[i] = error * error
    elif term == kernels.ERROR:
        for i in range(n):
            out[i] = _error(y[i], p[i])
    elif term == kernels.TRUTH:
        for i in range(n):
            # Without the + 0.0 the compiler would call `memcpy`, and not keep the terms in
            # registers.
            out[i] = y[i] + 0.0
    elif term == kernels.PREDICTION:
        for i in range(n):
            out[i] = p[i] + 0.0
    elif term == kernels.ABSOLUTE_TRUTH:
        for i in range(n):
            out[i] = math.fabs(y[i])
    elif term == kernels.NONZERO_TRUTH:
        for i in range(n):
            out[i] = 1.0 if y[i] != 0.0 else 0.0
    elif term == kernels.MISSED_ZERO:
        for i in range(n):
            out[i] = 1.0 if (y[i] == 0.0) & (p[i] != 0.0) else 0.0
    elif term == kernels.PERCENT:
        for i in range(n):
            size, error = math.fabs(y[i]), math.fabs(_error(y[i], p[i]))
            out[i] = 100.0 * (error if size > 0.0 else 0.0) / (size if size > 0.0 else 1.0)
    elif term == kernels.SYMMETRIC_PERCENT:
        for i in range(n):
            size = math.fabs(y[i]) + math.fabs(p[i])
            out[i] = 200.0 * math.fabs(_error(y[i], p[i])) / (size if size > 0.0 else 1.0)
    elif term == kernels.HUBER:
        for i in range(n):
            error = math.fabs(_error(y[i], p[i]))
            size = min(error, a)
            out[i] = size * (error - 0.5 * size)
    elif term == kernels.PINBALL:
        for i in range(n):
            error = _error(y[i], p[i])
            out[i] = max(a * error, (a - 1.0) * error)


def term_of(term: int, a: float, y: float, p: float) -> float:
    """One row's term. The compiler makes a copy of `_simple_terms` without the loops for this."""
    truth, prediction = [y], [p]
    out, spare = [0.0], [0.0]
    if term < kernels.SQUARED_LOG:
        _simple_terms(term, a, truth, prediction, 1, out)
    else:
        terms(term, a, truth, prediction, 1, out, spare)
    return out[0]


def total(
    term: int,
    a: float,
    y: Reals,
    p: Reals,
    w: native.F64,
    weighted: bool,
    largest: float,
    n: int,
    out: native.F64,
    spare: native.F64,
) -> float:
    """The sum of n terms, each times its weight if `weighted`. `out` and `spare` are scratch.

    Unless `largest` is 0, the result is NaN if a truth or a prediction may be larger than that,
    and the weights must be positive.
    Simple terms are computed, added and checked while the rows arrive from memory, in one pass.
    """
    whole, checks = n - n % kernels.LANES if term < kernels.SQUARED_LOG else 0, largest > 0.0
    # Every finite float32 is within range. If the sum of errors is finite then so is every value,
    # and they need no check of their own.
    implied = checks and intrinsics.is_f32(y) and term <= kernels.SQUARED
    checks &= not implied
    found = [0.0, 0.0]
    # Given a constant, the compiler makes a loop for that term alone, which is twice as fast.
    if whole == 0:
        pass
    elif term == kernels.ABSOLUTE:
        _add_lanes(kernels.ABSOLUTE, a, y, p, w, weighted, checks, whole, found)
    elif term == kernels.SQUARED:
        _add_lanes(kernels.SQUARED, a, y, p, w, weighted, checks, whole, found)
    elif term == kernels.TRUTH:
        _add_lanes(kernels.TRUTH, a, y, p, w, weighted, checks, whole, found)
    elif term == kernels.PREDICTION:
        _add_lanes(kernels.PREDICTION, a, y, p, w, weighted, checks, whole, found)
    elif term == kernels.ABSOLUTE_TRUTH:
        _add_lanes(kernels.ABSOLUTE_TRUTH, a, y, p, w, weighted, checks, whole, found)
    else:
        _add_lanes(term, a, y, p, w, weighted, checks, whole, found)
    result, size = found[0], found[1]
    # NaN may come from an infinite term times a weight of 0, so start again the careful way.
    if result != result:
        result, whole = 0.0, 0
    y, p, n = intrinsics.after(y, whole), intrinsics.after(p, whole), n - whole
    if checks and not size + sums.total_size(y, p, n) <= largest:
        return INF - INF
    if n:
        terms(term, a, y, p, n, out, spare)
        result += sums.dot(out, intrinsics.after(w, whole), n) if weighted else sums.total(out, n)
    return result + 0.0 * result if implied else result


def _add_lanes(
    term: int,
    a: float,
    y: Reals,
    p: Reals,
    w: native.F64,
    weighted: bool,
    checks: bool,
    n: int,
    out: native.F64,
) -> None:
    """Write the sum of the terms to `out[0]` and, with `checks`, that of |y| + |p| to `out[1]`.

    `LANES` must divide n.
    """
    lanes = [0.0] * 32
    sizes = [0.0] * 32
    some = [0.0] * 32
    for i in range(0, n, 32):
        _simple_terms(term, a, intrinsics.after(y, i), intrinsics.after(p, i), 32, some)
        if weighted:
            for lane in range(32):
                lanes[lane] += some[lane] * w[i + lane]
        else:
            for lane in range(32):
                lanes[lane] += some[lane]
        if checks:
            for lane in range(32):
                sizes[lane] += abs(y[i + lane]) + abs(p[i + lane])
    for lane in range(8):
        some[lane] = (lanes[lane] + lanes[lane + 16]) + (lanes[lane + 8] + lanes[lane + 24])
        some[lane + 8] = (sizes[lane] + sizes[lane + 16]) + (sizes[lane + 8] + sizes[lane + 24])
    out[0], out[1] = _joined(some), _joined(intrinsics.after(some, 8))


def _joined(x: native.F64) -> float:
    return ((x[0] + x[4]) + (x[2] + x[6])) + ((x[1] + x[5]) + (x[3] + x[7]))


def _squared_log(y: Reals, p: Reals, n: int, out: native.F64) -> None:
    """(log1p(y) - log1p(p)) ** 2, as one logarithm of their ratio so that no digits cancel."""
    for i in range(n):
        smaller = min(y[i], p[i])
        out[i] = math.fabs(_error(y[i], p[i])) / (1.0 + smaller)
    elementary.log1p(out, n)
    for i in range(n):
        out[i] *= out[i]


def _tweedie_of_roots(y: Reals, p: Reals, n: int, out: native.F64) -> None:
    """The usual power, 1.5, needs no logarithm: the deviance is 4 (√y - √p)² / √p."""
    for i in range(n):
        truth, prediction = y[i], p[i]
        root = math.sqrt(prediction)
        gap = (truth - prediction) / (math.sqrt(truth) + root)
        out[i] = 4.0 * gap * (gap / root)


def _tweedie(power: float, y: Reals, p: Reals, n: int, out: native.F64, spare: native.F64) -> None:
    """The unit deviance for a power other than 0, written so that close values do not cancel."""
    infinity = INF
    for i in range(n):
        smaller = min(y[i], p[i])
        out[i] = min(math.fabs(_error(y[i], p[i])) / (smaller if y[i] > 0.0 else infinity), 1e308)
    elementary.log1p(out, n)
    for i in range(n):
        out[i] = math.copysign(out[i], _error(y[i], p[i]))  # this is log(y / p)
    if power == 1.0:
        for i in range(n):
            out[i] = y[i] * out[i] - _error(y[i], p[i])
    elif power == 2.0:
        for i in range(n):
            out[i] = _error(y[i], p[i]) / p[i] - out[i]
    else:
        _other_powers(power, y, p, n, out, spare)
    for i in range(n):
        out[i] = 2.0 * out[i] if out[i] > 0.0 else 0.0  # rounding can dip below zero


def _other_powers(
    power: float, y: Reals, p: Reals, n: int, out: native.F64, size: native.F64
) -> None:
    one, two = 1.0 - power, 2.0 - power
    for i in range(n):
        size[i] = p[i]
    elementary.log(size, n)
    for i in range(n):
        out[i], size[i] = min(two * out[i], 301.0), min(two * size[i], 301.0)
    elementary.expm1(out, n)
    elementary.exp(size, n)
    for i in range(n):
        rise, scale = out[i], size[i]
        near = (rise < 1e130) & (scale > 1e-130) & (scale < 1e130)
        excess = _error(y[i], p[i]) / p[i]
        out[i] = scale * ((rise if y[i] > 0.0 else -1.0) - two * excess) / (one * two)
        size[i] = 0.0 if near else 1.0
    for i in range(n):
        if size[i] != 0.0:
            out[i] = _far_deviance(y[i], p[i], power)


def _far_deviance(y: float, p: float, power: float) -> float:
    """Half the deviance by way of logarithms, for rows whose powers would overflow."""
    one, two = 1.0 - power, 2.0 - power
    rise = two * (math.log(y) - math.log(p)) if y > 0.0 else -INF
    if rise > 700.0:
        size = two * math.log(y) - math.log(math.fabs(one * two))
    else:
        shape = (math.expm1(rise) - two * ((y - p) / p)) / (one * two)
        if not shape > 0.0:
            return 0.0
        size = two * math.log(p) + math.log(shape)
    return math.exp(size) if size < 709.0 else INF
