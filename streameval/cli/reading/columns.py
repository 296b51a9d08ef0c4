"""Finding the columns that the options name in a file's header."""

import re
import unicodedata
from collections.abc import Collection, Sequence
from typing import NamedTuple

from streameval.cli.errors import Refusal, listed, quoted

FLAGS = {
    "y_true": "--y-true",
    "y_pred": "--y-pred",
    "w": "--weight",
    "t": "--time",
    "by": "--by",
    "id": "--on",
    "unit": "--unit",
    "query": "--query",
    "scale": "--scale",
    "squared_scale": "--squared-scale",
}
_SEVERAL = ("y_true", "y_pred", "by", "id")


class Wanted(NamedTuple):
    role: str  # the argument of `update` that it feeds
    text: str  # as given to the option: a name, a comma list, or a name with a star


class Column(NamedTuple):
    wanted: Wanted
    name: str  # as the user spelled it, so that files with other letter cases agree
    positions: tuple[int, ...]  # several if the header repeats the name; none if it lacks it
    label: str  # its class or tag, if it is one of several


class MissingColumn(Refusal):
    pass


def locate(
    header: Sequence[str], wanted: Sequence[Wanted], outside: Collection[str] = ()
) -> list[Column]:
    """The wanted columns. Letter case matters only where two names need it.

    `outside` names the columns that can be had from elsewhere if the header lacks them.
    """
    places: dict[str, list[int]] = {}
    for position, name in enumerate(header):
        places.setdefault(fold(name), []).append(position)
    others = set(map(fold, outside))

    columns = []
    for each in wanted:
        role, text = each
        is_list = role in _SEVERAL and fold(text) not in places and fold(text) not in others
        for name in [part.strip() for part in text.split(",")] if is_list else [text.strip()]:
            positions = _positions(name, header, places)
            if positions or fold(name) in others:
                columns.append(Column(each, name, positions, name))
            elif role in ("y_true", "y_pred") and (starred := _starred(each, name, header)):
                columns += starred
            else:
                raise MissingColumn(
                    f"there is no column {quoted(name)} for {FLAGS[role]}. "
                    f"The columns are {listed([cell.strip() for cell in header])}"
                )
    if not any(column.positions for column in columns):
        raise MissingColumn(f"none of the wanted columns is among {listed(header)}")
    return columns


def fold(name: str) -> str:
    return unicodedata.normalize("NFC", name).strip().casefold()


def _positions(name: str, header: Sequence[str], places: dict[str, list[int]]) -> tuple[int, ...]:
    """The positions of the columns with this name. `p#2` is the second of those called `p`."""
    if candidates := places.get(fold(name)):
        return tuple([p for p in candidates if header[p].strip() == name] or candidates)
    if match := re.fullmatch(r"(.*)#([1-9][0-9]{0,5})", name):
        return _positions(match[1], header, places)[int(match[2]) - 1 :][:1]
    return ()


def _starred(wanted: Wanted, pattern: str, header: Sequence[str]) -> list[Column]:
    """The columns that match a star, such as `p_cat` for `p_*`, which scores the class `cat`."""
    before, star, after = pattern.partition("*")
    shape = re.compile(f"{re.escape(before)}(.+){re.escape(after)}", re.IGNORECASE)
    found: dict[tuple[str, str], list[int]] = {}
    for position, name in enumerate(header):
        if star and (match := shape.fullmatch(name.strip())):
            found.setdefault((match[0], match[1]), []).append(position)
    columns = [Column(wanted, name, tuple(at), label) for (name, label), at in found.items()]
    # Shorter first puts p_2 before p_10, whatever the order in this file.
    return sorted(columns, key=lambda column: (len(column.label), column.label))


def positions_of(columns: Sequence[Column]) -> list[int]:
    """The places in the header that must be read, each once."""
    return list(dict.fromkeys(position for column in columns for position in column.positions))
