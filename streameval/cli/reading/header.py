"""Finding the header of a CSV file, and with it the delimiter."""

import csv
import io
import re
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from streameval.cli.errors import Refusal
from streameval.cli.reading.batch import Request
from streameval.cli.reading.columns import Column, MissingColumn, fold
from streameval.cli.reading.lines import Text, next_line

WITHIN = 100
_DELIMITERS = ",;\t|"
_OPEN_QUOTE = re.compile(r'(^|[,;\t|]) *"([^"]|"")*$')


@dataclass(frozen=True)
class Header:
    line: int
    delimiter: str
    quoting: str | None
    names: list[str]
    columns: list[Column]

    def is_repeated_in(self, row: list[str]) -> bool:
        """Whether a row repeats the header, as it does where files were joined end to end.

        Letter case is ignored, unless every name is one letter: `Y,P` under `y,p` may be labels.
        """
        if len(row) != len(self.names) or fold(row[-1]) != fold(self.names[-1]):
            return False
        tidy = fold if any(len(name.strip()) > 1 for name in self.names) else str.strip
        return list(map(tidy, row)) == list(map(tidy, self.names))


def records(lines: Iterable[str], delimiter: str, quoting: str | None, strict: bool = False) -> Any:
    return csv.reader(
        lines,
        delimiter=delimiter,
        quoting=csv.QUOTE_NONE if quoting == "none" else csv.QUOTE_MINIMAL,
        skipinitialspace=True,
        strict=strict,
    )


def find(text: Text, request: Request) -> Header:
    """The first line that has the wanted columns under some delimiter. Titles may precede it."""
    wanted = {fold(name) for each in request.wanted for name in each.text.split(",")}
    misses = []
    end = 0
    while end < WITHIN and (line := next_line(text)):
        number = end = end + 1
        # A spreadsheet's wrapped column name goes on over the next line.
        while _is_open(line, request) and end < WITHIN and (more := next_line(text)):
            line, end = line + more, end + 1
        if not line.strip():
            continue
        splits = [
            (next(records(io.StringIO(line), delimiter, request.quoting)), delimiter)
            for delimiter in request.delimiter or _DELIMITERS
        ]
        for names, delimiter in sorted(splits, key=lambda split: -len(split[0])):
            try:
                return Header(end, delimiter, request.quoting, names, request.locate(names))
            except MissingColumn as miss:
                likeness = sum(fold(name) in wanted for name in names), sum(map(bool, names))
                misses.append((likeness, -number, str(miss)))
    if not misses:
        raise Refusal("the file is empty: it has not even a header")
    (matched, _), number, closest = max(misses)
    hint = "" if matched else ". If that is no CSV header, see --delimiter, --format and --encoding"
    raise Refusal(f"{closest} (line {-number}){hint}")


def _is_open(line: str, request: Request) -> bool:
    return request.quoting != "none" and line.count('"') % 2 == 1 and bool(_OPEN_QUOTE.search(line))
