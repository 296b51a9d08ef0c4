"""Logarithms and exponentials of arrays, in place.

They are series without branches, so that the compiler can vectorise them. Unlike NumPy's, they give
the same bits with every instruction set. A lone item goes to the C library, which answers sooner.
"""

from __future__ import annotations

import math

from streameval import intrinsics, native


def _log_plus(x: float, shift: float, rest: float) -> float:
    """log(x) + shift * log(2) + rest, for a normal positive x and a tiny rest."""
    # Write x as 2**k * (1 + f), with 1 + f between sqrt(1/2) and sqrt(2).
    root = intrinsics.bits(0.7071067811865476)
    pattern = intrinsics.bits(x) + (intrinsics.bits(1.0) - root)
    biased = intrinsics.from_bits((pattern >> 52) | intrinsics.bits(4503599627370496.0))
    k = biased - 4503599627371519.0 + shift  # 2**52 and the exponent's bias
    f = intrinsics.from_bits(pattern - (pattern >> 52 << 52) + root) - 1.0
    # log(1 + f) is 2 atanh(s), and 2 s is f - s f.
    s = f / (2.0 + f)
    z = s * s
    z2 = z * z
    z4 = z2 * z2
    head = (2.0 / 3.0 + z * (2.0 / 5.0)) + z2 * (2.0 / 7.0 + z * (2.0 / 9.0))
    middle = (2.0 / 11.0 + z * (2.0 / 13.0)) + z2 * (2.0 / 15.0 + z * (2.0 / 17.0))
    series = z * (head + z4 * (middle + z4 * (2.0 / 19.0 + z * (2.0 / 21.0))))
    # log(2) comes in two parts, and k times the first is exact.
    return k * 0.6931471803691238 + (f - (s * (f - series) - (k * 1.9082149292705877e-10 + rest)))


def log(x: native.F64, n: int) -> None:
    """The items must be positive and finite."""
    if n == 1:
        x[0] = math.log(x[0])
        return
    for i in range(n):
        tiny = x[i] < 1e-300
        x[i] = _log_plus(x[i] * (18014398509481984.0 if tiny else 1.0), -54.0 if tiny else 0.0, 0.0)


def log1p(x: native.F64, n: int) -> None:
    """log(1 + x), for items above -1."""
    if n == 1:
        x[0] = math.log1p(x[0])
        return
    for i in range(n):
        near = 1.0 + x[i]
        value = _log_plus(near, 0.0, (x[i] - (near - 1.0)) / near)
        x[i] = value if near <= 1.7976931348623157e308 else near


def _exp_minus(x: float, less: float) -> float:
    """exp(x) - less."""
    x = x if x > -750.0 else -750.0
    x = x if x < 710.0 else 710.0
    # Write x as k log(2) + r. Adding 1.5 * 2**52 rounds to a whole number.
    k = (x * 1.4426950408889634 + 6755399441055744.0) - 6755399441055744.0
    r = (x - k * 0.6931471803691238) - k * 1.9082149292705877e-10
    r2 = r * r
    r4 = r2 * r2
    head = (1.0 / 2.0 + r * (1.0 / 6.0)) + r2 * (1.0 / 24.0 + r * (1.0 / 120.0))
    middle = (1.0 / 720.0 + r * (1.0 / 5040.0)) + r2 * (1.0 / 40320.0 + r * (1.0 / 362880.0))
    tail = (1.0 / 3628800.0 + r * (1.0 / 39916800.0)) + r2 * (
        1.0 / 479001600.0 + r * (1.0 / 6227020800.0)
    )
    rise = r + r2 * (head + r4 * (middle + r4 * tail))
    # 2**k is applied in two steps, since it may lie outside the range of normal floats.
    step = 64.0 if k > 64.0 else (-64.0 if k < -64.0 else 0.0)
    power = _two_to(k - step)
    return (power * rise + (power - less * _two_to(-step))) * _two_to(step)


def _two_to(k: float) -> float:
    return intrinsics.from_bits((intrinsics.bits(k + 4503599627371519.0) & 0x7FF) << 52)


def exp(x: native.F64, n: int) -> None:
    """The items must be too small to overflow."""
    if n == 1:
        x[0] = math.exp(x[0])
        return
    for i in range(n):
        x[i] = _exp_minus(x[i], 0.0)


def expm1(x: native.F64, n: int) -> None:
    """exp(x) - 1."""
    for i in range(n):
        x[i] = _exp_minus(x[i], 1.0)


def exp32(x: intrinsics.Reals, shift: float, n: int, out: intrinsics.Reals) -> None:
    """exp(x - shift) in single precision, where no item exceeds the shift. Below -88 it gives 0."""
    # C would compute with a literal in double precision, so each constant is a typed variable.
    floor, per_log2, rounder, one = -127.0, 1.442695041, 12582912.0 + 127.0, 1.0
    # This polynomial is within 1e-7 of 2**r for r from -1/2 to 1/2.
    c1, c2, c3, c4, c5 = 0.693146978, 0.240222421, 0.0555073374, 0.00967151281, 0.00132647272
    for i in range(n):
        r = (x[i] - shift) * per_log2
        r = r if r > floor else floor
        pattern = intrinsics.bits32(r + rounder)  # its low bits are the exponent of a power of 2
        r -= intrinsics.from_bits32(pattern) - rounder
        power = intrinsics.from_bits32((pattern & 511) << 23)
        out[i] = (one + r * (c1 + r * (c2 + r * (c3 + r * (c4 + r * c5))))) * power
