"""The form of one `--y-pred`, which only the files can show: one column, several, or a list."""

from argparse import Namespace
from collections.abc import Sequence
from typing import Any

import numpy as np
import pyarrow as pa

import streameval as se
from streameval.cli import catalogue
from streameval.cli.errors import Refusal, listed, quoted
from streameval.cli.reading.batch import Batch, Cells
from streameval.cli.values import labels, lists
from streameval.cli.values.numbers import Floats


class Model:
    """The columns of one `--y-pred`. A truth of tags or of ranked lists is read by one too.

    Attributes:
        columns: Its cells in the latest batch, in the order of the classes.
        classes: What the columns stand for, if there are several of class scores or tags.
        width: The length of the lists in its one column, or 0.
    """

    def __init__(
        self, role: str, name: str, options: Namespace, reader: labels.LabelReader, reads: str
    ) -> None:
        """`reads` is what `catalogue.reads` says of the metrics."""
        self.role, self.name, self.reads = role, name, reads
        self._options, self._labels = options, reader
        self._label = labels.key if reads == "tags" else reader.label
        self.stated = options.labels and [*map(self._label, options.labels.split(","))]
        self.columns: list[Cells] = []
        self.classes: list[Any] | None = None
        self.width = 0
        self._only_zero_and_one = True

    @property
    def is_vector(self) -> bool:
        return bool(self.width) or len(self.columns) > 1

    @property
    def has_star(self) -> bool:
        return "*" in self.name and len(self.columns) > 1

    def fit(self, batch: Batch, is_started: bool) -> None:
        """Find the columns in this batch. `is_started` says that rows have been scored."""
        self.columns = [c for c in batch.role(self.role) if c.column.wanted.text == self.name]
        are_labels = self.reads == "class" and self._options.predicted_labels
        is_one = are_labels or self.reads in ("number", "ranking")
        if len(self.columns) == 1:
            width = 0 if is_one else self.width or lists.usual_length(self.columns[0].values)
            self.classes, self.width = None, len(self.stated) if width and self.stated else width
        elif is_one:
            raise Refusal(
                "--y-pred must be one column, unless it holds class scores. To compare "
                "models, give --y-pred once for each"
            )
        elif self.reads in ("class", "tags"):
            self.classes, self.width = self._by_class(batch, is_started), 0
        elif self.has_star and self.reads != "ensemble":
            raise Refusal("a star gives the columns of --y-pred no order. Name them one by one")
        else:
            self.width = 0

    def follow(self, leader: "Model") -> None:
        """Put the columns in the order of the leader's classes, if there is no `--labels`."""
        assert leader.classes is not None
        if not self.is_vector or (self.classes and self._sorted_as(leader.classes)):
            return
        are_numbered = [*map(str, leader.classes)] == [*map(str, range(self.width))]
        are_in_order = self.reads == "tags" and not (self.has_star or leader.has_star)
        if (self.width or len(self.columns)) != len(leader.classes):
            problem, remedy = "differ in number", "All need the same"
        elif are_numbered or are_in_order:
            return
        else:
            problem = "cannot be paired by name"
            remedy = "Name the columns one by one in the same order, and give that in --labels"
        raise Refusal(
            f"the {'tags' if self.reads == 'tags' else 'classes'} of {quoted(self.name)} and of "
            f"{quoted(leader.name)}, which are {listed(leader.classes, 10)}, {problem}. {remedy}"
        )

    def values(self, batch: Batch, numbers: list[Floats]) -> Any:
        """The argument for `update`. `numbers` are the columns as read, if they hold numbers."""
        if self.width:
            scores = lists.score_rows(self.columns[0].values, self.width)
        elif numbers:
            scores = numbers[0] if len(numbers) == 1 else np.column_stack(numbers)
        elif self.reads == "ranking":
            return lists.of_any_length(self.columns[0].values)
        else:
            return self._labels.read(batch, self.columns[0])
        if self._only_zero_and_one:
            self._only_zero_and_one = bool(((scores == 0) | (scores == 1) | np.isnan(scores)).all())
        if self.reads == "quantiles" and len(self.columns) > 1:
            return pa.table(list(scores.T), [cells.column.name for cells in self.columns])
        return scores

    def notes(self, suite: se.Suite) -> list[str]:
        scored = [name for name, member in suite.members.items() if catalogue.needs_scores(member)]
        if not (scored and self._only_zero_and_one):
            return []
        has_class_scores = self.is_vector and self.reads == "class"
        remedy = "give one column of labels" if has_class_scores else "add --predicted-labels"
        return [
            f"Every prediction in {quoted(self.name)} is 0 or 1, so {', '.join(scored)} judge "
            f"them as certain probabilities. If they are predicted labels, {remedy}."
        ]

    def _names(self) -> tuple[list[Any], list[Any]]:
        """The classes that the columns may stand for: what a star matched, or the whole names."""
        columns = [cells.column for cells in self.columns]
        return [self._label(c.label) for c in columns], [self._label(c.name) for c in columns]

    def _sorted_as(self, classes: list[Any]) -> bool:
        """Put the columns in the order of these classes, if they are named for them."""
        for named in self._names():
            if len(set(named)) == len(named) and set(named) == set(classes):
                by_class = dict(zip(named, self.columns, strict=True))
                self.columns, self.classes = [by_class[each] for each in classes], classes
                return True
        return False

    def _by_class(self, batch: Batch, is_started: bool) -> list[Any]:
        """The classes of the columns, which are put in the order of any `--labels`."""
        stated: list[Any] = self.stated
        if not stated:
            short, whole = self._names()
            if is_started:
                return whole if self.classes == whole else short
            return whole if self._are_classes(batch, whole, short) else short
        if len(stated) != len(self.columns):
            raise Refusal(f"there are {len(stated)} --labels for {len(self.columns)} columns")
        starred = [c.column.label for c in self.columns if c.column.name != c.column.label]
        if not (self._sorted_as(stated) or all(map(str.isdecimal, starred))):
            raise Refusal(
                f"the star in {quoted(self.name)} stands for {listed(starred, 10)}, which are not "
                "the --labels. Name the columns one by one, in the order of --labels"
            )
        return stated

    def _are_classes(self, batch: Batch, whole: Sequence[Any], short: Sequence[Any]) -> bool:
        """Whether the truth uses whole column names, such as `Iris-setosa`.

        Otherwise it uses only what the star matched. The first batch decides.
        """
        if self.reads == "tags":
            return False
        truths = self._labels.distinct(batch.role("y_true")[0].values)
        return truths.isdisjoint(short) and not truths.isdisjoint(whole)
