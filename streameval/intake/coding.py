"""Turns a column of labels or group keys into codes."""

from __future__ import annotations

from typing import Any

import numpy as np

from streameval import native
from streameval.intake.mask import RowMask
from streameval.intake.source import Source
from streameval.kernels import sums
from streameval.rows import intmap
from streameval.rows.block import Block, Column
from streameval.rows.codebook import Codebook
from streameval.rows.errors import InputError
from streameval.rows.intmap import IntMap, unknown
from streameval.rows.keys import Keys
from streameval.rows.schema import MAX_CLASSES

# How many rows to resolve first. If there are few labels, these rows likely have them all.
HEAD = 256


def read(
    codebook: Codebook, source: Source, codes: Column, block: Block, mask: RowMask, fill_gaps: bool
) -> None:
    """Write each row's code, and reject the rows whose label is invalid.

    A row that may yet be dropped must not bring in its label. While `mask.defers`, a new label
    therefore keeps the code -1, and gets its own in `admit_deferred`. With `fill_gaps`, whole
    numbers below the highest label are admitted too, so that all are their own codes.
    """
    if _look_up(codebook, source, codes, mask) or mask.hides_gaps(codes):
        return
    _resolve(codebook, source, codes, block.extra(1), mask, not mask.defers, fill_gaps)
    if mask.defers and not mask.hides_gaps(codes):
        mask.deferred = [*(mask.deferred or ()), (codebook, source, codes, fill_gaps)]


def admit_deferred(block: Block, mask: RowMask) -> None:
    for codebook, source, codes, fill_gaps in mask.deferred or ():
        _resolve(codebook, source, codes, block.extra(1), mask, True, fill_gaps)
    mask.deferred = None


def admit_keys(
    keys: Keys, tokens: native.Array, categories: list[Any] | None
) -> native.Array | None:
    """The codes of integer keys, or of the categories at these positions.

    New keys are staged in rising order, which saves sorting them to read the groups. It returns
    None if a key is invalid or there are too many, so that the reader can say which.
    """
    codes = np.empty(len(tokens), np.int64)
    while not _translate(keys, categories, tokens, codes):
        new = unknown(tokens, codes)
        if len(new) > keys.room() or new[0] == intmap.EMPTY:
            return None
        if categories is None:
            keys.stage_wholes(new)
            continue
        try:
            found = [
                keys.admit(categories[i] if 0 <= i < len(categories) else None)
                for i in new.tolist()
            ]
        except InputError:
            return None
        keys.by_place(categories).put_all(new, np.array(found, np.int64))
    return codes


def _translate(
    keys: Keys, categories: list[Any] | None, tokens: native.Array, codes: native.Array
) -> bool:
    given, out, n = native.i64(tokens, 0), native.i64(codes, 0), tokens.shape[0]
    if categories is not None:
        return keys.by_place(categories).translate(given, out, n)
    wholes = IntMap() if keys.wholes is None else keys.wholes
    return wholes.translate_from(keys.staged_identity, given, out, n)


def _memo(codebook: Codebook, source: Source) -> IntMap | None:
    """The cache from this source's tokens to their codes, or None if it holds Python objects."""
    if source.categories is not None:
        if type(codebook) is Keys:
            keys: Keys = codebook
            return keys.by_place(source.categories)
        if source.memos is None:
            source.memos = {}
        if codebook not in source.memos:
            source.memos[codebook] = IntMap()
        memo: IntMap = source.memos[codebook]
        return memo
    if source.is_whole:
        if codebook.by_value is None:
            codebook.by_value = IntMap()
        return codebook.by_value
    if source.is_real:
        if codebook.by_bits is None:
            codebook.by_bits = IntMap()
        return codebook.by_bits
    return None


def _look_up(codebook: Codebook, source: Source, column: Column, mask: RowMask) -> bool:
    """Write each label's code, or -1 for `_resolve` to handle. Says whether all have one."""
    memo, n, identity = _memo(codebook, source), mask.n, codebook.staged_identity
    if memo is None:
        column.own()
        items, codes, signs = source.items(mask.start, n), column.i64, 0
        for i in range(n):
            codes[i] = codebook.look_up(items[i])
            signs |= codes[i]
        return signs >= 0
    in_order = 0 < identity == codebook.size()
    if in_order and memo is codebook.by_bits and _copy_wholes(source, column, mask, identity):
        return True
    source.tokens(column, mask.start, n)
    tokens = column.i64
    column.own()
    codes = column.i64
    if memo is not codebook.by_value or identity == 0:
        return memo.translate(tokens, codes, n)
    if in_order and sums.copy_codes(tokens, codes, n, identity):
        return True
    return memo.translate_from(identity, tokens, codes, n)


def _copy_wholes(source: Source, column: Column, mask: RowMask, size: int) -> bool:
    """Copy floats as integers, and say whether all are whole numbers from 0 to below `size`."""
    source.numbers(column, mask.start, mask.n, False)
    labels = column.f64
    column.own()
    return sums.copy_whole_codes(labels, column.i64, mask.n, size)


def _resolve(
    codebook: Codebook,
    source: Source,
    column: Column,
    tokens: Column,
    mask: RowMask,
    add: bool,
    fill_gaps: bool,
) -> None:
    """Find codes for the rows that still have -1 and are not masked out, or reject them.

    A new label is staged if `add` is true, and otherwise keeps -1.
    """
    memo = _memo(codebook, source)
    if memo is not None:
        if add and memo is codebook.by_bits and _copy_wholes(source, tokens, mask, MAX_CLASSES):
            _number_in_order(codebook, tokens, mask, fill_gaps)
        source.tokens(tokens, mask.start, mask.n)
        tokens.keep(mask.n)
        # As keys, booleans stay booleans, so they are not admitted as integers.
        as_given = type(codebook) is Keys and source.values.dtype.kind == "b"
        if add and memo is codebook.by_value and not as_given:
            _number_in_order(codebook, tokens, mask, fill_gaps)
            in_order = codebook.staged_identity == codebook.size() > 0
            if in_order and _look_up(codebook, source, column, mask):
                return
            if _admit_integers(codebook, tokens, column, mask):
                return
        if add and mask.n > 4 * HEAD and type(codebook) is not Keys:
            _resolve_rows(codebook, source, column, tokens, mask, add, HEAD)
            if _look_up(codebook, source, column, mask):
                return
    _resolve_rows(codebook, source, column, tokens, mask, add, mask.n)


def _resolve_rows(
    codebook: Codebook,
    source: Source,
    column: Column,
    tokens: Column,
    mask: RowMask,
    add: bool,
    n: int,
) -> None:
    codes, start, memo = column.i64, mask.start, _memo(codebook, source)
    by_value = memo is not None and memo is codebook.by_value
    items: list[Any] = source.items(start, n) if memo is None else []
    harmless = None if add or memo is None else IntMap()
    for i in range(n):
        if codes[i] >= 0 or (mask.marked and mask.is_out(i)):
            continue
        token = tokens.i64[i]
        if memo is not None:
            own = by_value and 0 <= token < codebook.staged_identity
            codes[i] = token if own else memo.get(token)
            if codes[i] >= 0 or (harmless is not None and harmless.get(token) >= 0):
                continue
        if memo is None:
            value = items[i]
        elif source.categories is not None and 0 <= token < len(source.categories):
            value = source.categories[token]
        else:
            value = source.item(start + i)
        codes[i] = codebook.look_up(value)
        if codes[i] < 0:
            codes[i] = _consider(codebook, source, value, mask, i, add)
        if memo is not None and codes[i] >= 0:
            # Another thread may have changed the caller's array since the token was read. The code
            # is cached only if the value still matches the token.
            same = value == token if by_value else value == tokens.f64[i]
            if same or value is None or value != value or source.categories is not None:
                memo.put(token, codes[i])
        elif harmless is not None and not mask.is_out(i):
            harmless.put(token, 0)


def _admit_integers(codebook: Codebook, tokens: Column, column: Column, mask: RowMask) -> bool:
    """Give codes to new labels that need no check, and say whether that was all of them."""
    codes, done, most = column.i64, True, codebook.size() + codebook.room()
    for i in range(mask.n):
        if codes[i] < 0 and not (mask.marked and mask.is_out(i)):
            if codebook.staged_count >= most:
                return False
            token = tokens.i64[i]
            if token == intmap.EMPTY:
                done = False
            else:
                codes[i] = codebook.admit_whole(token)
    return done


def _consider(
    codebook: Codebook, source: Source, value: Any, mask: RowMask, row: int, add: bool
) -> int:
    try:
        label = codebook.normal(value)
        code = codebook.look_up(label)
        flaw = None if code >= 0 else codebook.flaw(label)
        if flaw is not None:
            mask.reject(row, source, flaw)
        return codebook.stage(label) if add and code < 0 and flaw is None else code
    except InputError as error:
        if error.code == "too_many_groups":  # no one row is at fault
            raise
        raise error.at(source.name, (mask.start + row) // mask.width, value) from None


def _number_in_order(codebook: Codebook, values: Column, mask: RowMask, fill_gaps: bool) -> None:
    """Admit 0, 1, 2... in that order, so that such labels need no translating."""
    first, n = codebook.staged_identity, mask.n
    if first < codebook.size() or codebook.room() <= 0:
        return
    labels = values.i64
    highest = -1 if mask.marked else sums.highest(labels, n)
    for i in range(n if mask.marked else 0):
        if labels[i] > highest and not mask.is_out(i):
            highest = labels[i]
    if fill_gaps and highest < min(first + 16 * n, MAX_CLASSES):
        codebook.count_to(highest + 1)
        return
    stop = max(first, min(highest + 1, first + min(n, codebook.room())))
    seen, unseen, i = Column(stop - first + 1), stop - first, 0
    while unseen and i < n:
        if first <= labels[i] < stop and not (mask.marked and mask.is_out(i)):
            unseen -= 1 - seen.i64[labels[i] - first]
            seen.i64[labels[i] - first] = 1
        i += 1
    i = 0
    while seen.i64[i]:
        i += 1
    codebook.count_to(first + i)
