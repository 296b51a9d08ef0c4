"""Looking inside nested wrappers, for the integrations that must know what shape a result has."""

from __future__ import annotations

from collections.abc import Iterator

from streameval import Accumulator


def layers(accumulator: Accumulator) -> Iterator[Accumulator]:
    """The accumulator, then the templates it wraps, down to the metric or suite."""
    yield accumulator
    if (inner := accumulator.inner) is not None:
        yield from layers(inner)
