"""Clusters: a true class, and the id of a cluster, which is from another set of names."""

from __future__ import annotations

from typing import Any

from streameval.intake import coding
from streameval.intake.batch import Batch
from streameval.intake.labels import Classified
from streameval.intake.mask import RowMask
from streameval.rows.block import Block
from streameval.rows.codebook import Codebook
from streameval.rows.context import Context
from streameval.rows.fields import declare

CLUSTER_CODE = declare("cluster_code", codebook="clusters")


class Clusters(Classified):
    TAKES = "label"

    def __init__(self, context: Context) -> None:
        Classified.__init__(self, context)
        self.clusters: Codebook = context.codebooks["clusters"]

    def read_prediction(self, batch: Batch, block: Block, mask: RowMask) -> None:
        coding.read(self.clusters, batch.p, block.column(CLUSTER_CODE), block, mask, True)

    def read_row(self, row: Block, y_true: Any, y_pred: Any) -> bool:
        code = 0 if y_pred is ... else self.clusters.find_plain(y_pred)
        row.column(CLUSTER_CODE).i64[0] = code
        return code >= 0 and self.find_truth(row, y_true)
