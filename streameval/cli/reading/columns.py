"""Finding the columns that the options name in a file's header."""

import re
import unicodedata
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from streameval.cli.errors import Refusal, listed, quoted

FLAGS = {"y_true": "--y-true", "y_pred": "--y-pred", "w": "--weight", "t": "--time", "by": "--by"}
_SEVERAL = ("y_pred", "by")


class Column(NamedTuple):
    role: str  # the argument of `update` that it feeds
    name: str  # as the user spelled it, so that files with other letter cases agree
    position: int
    label: str  # the class it scores, if it is one of several in --y-pred


class MissingColumn(Refusal):
    pass


def locate(header: Sequence[str], wanted: Mapping[str, str]) -> list[Column]:
    """The columns of each role in `wanted`. Letter case matters only where two names need it."""
    positions: dict[str, list[int]] = {}
    for position, name in enumerate(header):
        positions.setdefault(fold(name), []).append(position)

    columns = []
    for role, text in wanted.items():
        is_list = role in _SEVERAL and fold(text) not in positions
        for name in [part.strip() for part in text.split(",")] if is_list else [text.strip()]:
            if fold(name) in positions:
                columns.append(Column(role, name, _one(name, header, positions[fold(name)]), name))
            elif role == "y_pred" and (starred := _starred(name, header)):
                columns += starred
            else:
                raise MissingColumn(
                    f"there is no column {quoted(name)} for {FLAGS[role]}. "
                    f"The columns are {listed([cell.strip() for cell in header])}"
                )
    return columns


def fold(name: str) -> str:
    return unicodedata.normalize("NFC", name).strip().casefold()


def _one(name: str, header: Sequence[str], candidates: list[int]) -> int:
    exact = [position for position in candidates if header[position].strip() == name]
    if len(exact or candidates) > 1:
        numbers = " and ".join(str(position + 1) for position in exact or candidates)
        raise Refusal(f"columns {numbers} are all called {quoted(name)}; rename all but one")
    return (exact or candidates)[0]


def _starred(pattern: str, header: Sequence[str]) -> list[Column]:
    """`p_*` is `p_cat` and `p_dog`, which score the classes `cat` and `dog`."""
    before, star, after = pattern.partition("*")
    shape = re.compile(f"{re.escape(before)}(.+){re.escape(after)}", re.IGNORECASE)
    found = [
        Column("y_pred", match[0], position, match[1])
        for position, name in enumerate(header)
        if star and (match := shape.fullmatch(name.strip()))
    ]
    # Shorter first puts p_2 before p_10, whatever the order in this file.
    return sorted(found, key=lambda column: (len(column.label), column.label))
