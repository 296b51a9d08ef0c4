"""Loops that send each row to the cells of its group.

A run is up to `RUN` rows of one group, whose terms are few enough to be added without keeping their
rounding error. Each key has a counter, which holds `RUN` times the number of the key's latest run,
plus the rows in that run. A counter that is a multiple of `RUN` has no run with room.
"""

from __future__ import annotations

from typing import Any

from streameval import intrinsics, native

RUN_BITS = 6
RUN = 1 << RUN_BITS
NO_KEY = -(2**63)  # marks an empty slot of a hash table
AHEAD = 32  # how many lookups ahead to ask for a slot's memory


def locate(rows: native.I64, places: native.I64, n: int, size: int, stride: int) -> bool:
    """Write where each of n rows of a table starts, and say whether the table has them all."""
    signs, last = 0, size - 1
    for i in range(n):
        row = rows[i]  # read once, since another thread may be changing the caller's array
        signs |= row | (last - row)
        places[i] = row * stride
    return signs >= 0


def fetch_rows(cells: native.F64, places: native.I64, n: int, stride: int) -> None:
    """Ask the processor for each cache line of n rows of a table."""
    items = intrinsics.as_i64(cells)
    for i in range(n):
        for cell in range(0, stride - 1, 8):
            native.prefetch(items, places[i] + cell)
        native.prefetch(items, places[i] + stride - 1)


def pick(keys: native.I64, n: int, bits: int, share: int, rows: native.I64) -> int:
    """List the rows whose key hashes to one of 2 ** bits shares, and return how many there are."""
    count = 0
    for i in range(n):
        rows[i] = native.spread(keys[i], bits) == share
    for i in range(n):
        rows[count], count = i, count + rows[i]
    return count


def take(items: Any, rows: native.I64, n: int, out: Any) -> None:
    for i in range(n):
        out[i] = items[rows[i]]


def find_counters(
    table: native.I64,
    bits: int,
    wrap: int,
    keys: native.I64,
    n: int,
    found: native.I64,
    left: native.I64,
) -> int:
    """Write where each key's counter lies in a hash table of `wrap + 1` items, next to the key.

    It returns how many keys it has added, or -1 if one is `NO_KEY`. The table must have room for
    them, and `left` is scratch for n items. Each round tries one slot for every row that is left,
    since a branch on what a slot holds would often be mispredicted.
    """
    added = count = lowest = 0
    empty, ahead = NO_KEY, AHEAD if wrap > 16384 else n
    for i in range(n):
        found[i] = (2 * native.spread(keys[i], bits) + 1) & wrap
        lowest = min(lowest, keys[i])
    for i in range(ahead if ahead < n else 0):
        native.prefetch(table, found[i])
    for i in range(n):
        if i + ahead < n:
            native.prefetch(table, found[i + ahead])
        left[count], count = i, count + (table[found[i] - 1] != keys[i])
    while count:
        rows, count = count, 0
        for row in range(rows):
            i = left[row]
            key, at = keys[i], found[i]
            held = table[at - 1]
            new = held == empty
            held ^= (held ^ key) & -new
            missed = held != key
            table[at - 1], found[i], left[count] = held, (at + 2 * missed) & wrap, i
            added, count = added + new, count + missed
    return -1 if lowest == empty else added


def join_runs(
    counters: native.I64,
    found: native.I64,
    n: int,
    runs: int,
    width: int,
    places: native.I64,
    firsts: native.I64,
) -> int:
    """Count each row into its key's run, and write where that run's `width` cells start.

    New runs are numbered from `runs` on. It lists their first rows, and returns how many there are.
    """
    opened, bits, mask = 0, RUN_BITS, RUN - 1
    for i in range(n):
        at = found[i]
        counter = counters[at]
        if counter & mask == 0:
            counter, firsts[opened] = (runs + opened) << bits, i
            opened += 1
        counters[at], places[i] = counter + 1, (counter >> bits) * width
    return opened


def add_terms(cells: native.F64, places: native.I64, terms: native.F64, n: int) -> None:
    for i in range(n):
        cells[places[i]] += terms[i]


def add_deviations(cells: native.F64, places: native.I64, x: native.F64, n: int) -> None:
    """Each place has three cells: a centre, and the totals of x - centre and of its square."""
    for i in range(n):
        at = places[i]
        gap = x[i] - cells[at]
        cells[at + 1], cells[at + 2] = cells[at + 1] + gap, cells[at + 2] + gap * gap
