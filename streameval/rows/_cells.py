"""Pointers to a block's columns, for summaries. Compiled code uses `_cells.pxd` instead.

The compiled versions check nothing, so the field must be in the block's layout.
"""

from __future__ import annotations

from streameval import native
from streameval.rows.block import Block
from streameval.rows.fields import Field


def f64(block: Block, field: Field) -> native.F64:
    return block.column(field).f64


def i64(block: Block, field: Field) -> native.I64:
    return block.column(field).i64
