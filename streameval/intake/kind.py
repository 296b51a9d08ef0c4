"""What every kind of input can do. Each kind is a subclass in a file of its own."""

from __future__ import annotations

from typing import Any, ClassVar

from streameval import native
from streameval.intake.batch import Batch
from streameval.intake.mask import RowMask
from streameval.intake.source import Source
from streameval.rows.block import Block
from streameval.rows.context import Context
from streameval.rows.errors import InputError


class Kind:
    """Reads one kind of truth and prediction into the fields that the schema asks for.

    `update` runs `read_truth`, `read_prediction` and `derive` on each block of a batch. Late labels
    are checked by running one of the first two alone, and `batch.y` or `batch.p` is then None.

    Each step writes only to the block, the mask, and the draft context in `batch.context`. It
    rejects invalid rows on the mask, and must not fail on the values of rows that are out.
    """

    TAKES: ClassVar[str | None] = None
    """What `Accumulator.takes` calls this form of prediction."""

    RAGGED: ClassVar[bool] = False
    """Whether the rows of one batch may differ in length."""

    def __init__(self, context: Context) -> None:
        self.context = context

    def line_up(self, batch: Batch) -> None:
        """Check the shapes, and set `batch.n`, `batch.rows` and, for a wide kind, `batch.wide`."""
        batch.plan()
        if batch.dicts:
            raise InputError("shape", "y_pred holds class scores, and this metric needs numbers")
        batch.pair_by_name()

    def begin(self, batch: Batch) -> None:
        """Admit the labels and record the facts that hold for the whole batch.

        It is called only for a batch that has rows, and that this kind will read.
        """

    def most_rows(self, batch: Batch) -> int:
        """How many rows a block may have."""
        return batch.n

    def read_truth(self, batch: Batch, block: Block, mask: RowMask) -> None:
        raise NotImplementedError

    def read_prediction(self, batch: Batch, block: Block, mask: RowMask) -> None:
        raise NotImplementedError

    def derive(self, batch: Batch, block: Block, mask: RowMask) -> None:
        """Fill the fields that need both the truth and the prediction.

        A label that is new may still have the code -1. This step then runs again once it has one.
        """

    def read_both(self, batch: Batch, block: Block, mask: RowMask) -> None:
        self.read_truth(batch, block, mask)
        self.read_prediction(batch, block, mask)

    def read_row(self, row: Block, y_true: Any, y_pred: Any) -> bool:
        """The quick way for one ordinary row, or for half of one if the other is NOT_GIVEN.

        Returns False for anything else, such as a batch, a new label or an invalid value, which
        then goes through the steps above. It changes nothing but `row`.
        """
        return False

    def read_arrays(self, block: Block, y_true: native.Array, y_pred: native.Array) -> bool:
        """As `read_row`, for two short, flat arrays of one length. One unusual row gives False."""
        return False

    def shown(self, batch: Batch, source: Source, row: int) -> Any:
        """What to quote of a row in an error."""
        return source.item(row)
