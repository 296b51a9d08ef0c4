"""The memory of a block's columns, for summaries. `_cells.pxd` inlines the same, with no checks.

The field must be one of the block's layout.
"""

from __future__ import annotations

from streameval import native
from streameval.rows.block import Block
from streameval.rows.fields import Field


def f64(block: Block, field: Field) -> native.F64:
    return block.column(field).f64


def i64(block: Block, field: Field) -> native.I64:
    return block.column(field).i64
