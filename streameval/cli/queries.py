"""`--query COL`: from a row for each item to a row of lists for each query."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from streameval.cli.errors import Refusal, quoted
from streameval.cli.reading.batch import Batch
from streameval.cli.reading.columns import FLAGS
from streameval.cli.values.numbers import is_text, plain, to_numpy

Rows = dict[tuple[str, str], Any]  # the values of each column, under its role and its name
QUERY = ("query", "")


class Queries:
    """Holds back the latest query, since it may go on in the next batch or file."""

    def __init__(self) -> None:
        self._seen: set[str] = set()
        self._latest: str | None = None
        self._held: list[Rows] = []

    def add(self, batch: Batch, rows: Rows) -> Iterator[Rows]:
        """The queries that end in this batch, if any do."""
        rows = {key: _as_arrow(values) for key, values in rows.items()}
        names, (cells,) = rows[QUERY], batch.role("query")
        if names.null_count:
            row = pc.index(names.is_null(), True).as_py()
            raise Refusal(
                f"{batch.describe(cells, row)} names no query. Fix the row, since leaving it "
                "out would change the value of the query that it belongs to"
            )
        starts = _starts(names)[int(names[0].as_py() == self._latest) :]
        for row, name in zip(starts.tolist(), names.take(starts).to_pylist(), strict=True):
            if name in self._seen:
                raise Refusal(
                    f"{batch.describe(cells, row)} comes back after that query had ended. "
                    "Sort the rows so that each query's stand together"
                )
            self._seen.add(name)
            self._latest = name
        last = int(starts[-1]) if len(starts) else 0
        if last:
            self._held.append({key: values[:last] for key, values in rows.items()})
        if len(starts):
            yield from self.finish()
        self._held.append({key: values[last:] for key, values in rows.items()})

    def finish(self) -> Iterator[Rows]:
        """The queries that are held, which are taken to be whole."""
        held, self._held = self._held, []
        if held:
            yield _grouped({key: pa.concat_arrays([rows[key] for rows in held]) for key in held[0]})


def _as_arrow(values: Any) -> pa.Array:
    """Numbers or text, in a type that is the same for every file."""
    return pa.array(values) if isinstance(values, np.ndarray) else plain(values).cast(pa.string())


def _starts(values: pa.Array) -> Any:
    """The rows that differ from the row before. NaN equals NaN, and null equals null."""
    codes = to_numpy(pc.dictionary_encode(values, null_encoding="encode").indices)
    return np.flatnonzero(np.diff(codes, prepend=-1))


def _grouped(items: Rows) -> Rows:
    names, queries = items[QUERY], {}
    starts = _starts(names)
    offsets = np.append(starts, len(names))
    for (role, name), values in items.items():
        if role in ("y_true", "y_pred"):
            queries[role, name] = pa.LargeListArray.from_arrays(offsets, values)
            continue
        if role != "query" and len(changes := np.setdiff1d(_starts(values), starts, True)):
            raise Refusal(
                f"{FLAGS[role]} needs one value for each query, and it changes within the query "
                f"{quoted(names[int(changes[0])].as_py())}"
            )
        own = values.take(starts)
        queries[role, name] = own if is_text(own) else to_numpy(own)
    return queries
