"""A number that carries its interval to a record, a plot or a Prometheus page."""

from __future__ import annotations


class Annotated(float):
    """A number with `notes`: the further numbers, such as `low` and `high`, that go beside it."""

    notes: dict[str, float]

    @classmethod
    def of(cls, value: float, **notes: float) -> Annotated:
        number = cls(value)
        number.notes = notes
        return number


def notes_of(number: float) -> dict[str, float]:
    return number.notes if isinstance(number, Annotated) else {}
