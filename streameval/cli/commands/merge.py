"""`streameval merge`: saved states to one result."""

from argparse import Namespace
from contextlib import suppress

import streameval as se
from streameval.cli import output, paths
from streameval.cli.errors import Refusal, about, listed
from streameval.cli.nest import add_skipped
from streameval.cli.requirements import Verdict
from streameval.cli.spelling import look_alikes


def run(options: Namespace) -> list[Verdict]:
    states = paths.expand(options.states)
    if paths.STDIN in states:
        raise Refusal("merge reads saved states from files, not from standard input")
    output.check(options, states)
    total, first = _load(states[0]), states[0]
    for path in states[1:]:
        shard = _load(path)
        with about(f"{path} does not merge with {first}"):
            total = _merged(total, shard)
    output.check_names(options, total)
    if (options.sort or options.min_rows) and "by" not in total.keywords:
        raise Refusal("--sort and --min-rows apply to groups, and these states have none")
    if options.interval and "unit" not in total.keywords:
        raise Refusal("these states hold no intervals; give --interval to the jobs that save them")
    return output.deliver(total, options, [("States", states)], notes=_notes(total))


def _notes(total: se.Accumulator) -> list[str]:
    """A note if two classes look alike, such as `cat` in one shard and `Cat` in another."""
    with suppress(ValueError):  # there are no label metrics
        if pair := look_alikes(row[0] for row in total.report().rows):
            return [
                f"{listed(pair)} look alike, but are spelled differently and so are two classes."
            ]
    return []


def _load(path: str) -> se.Accumulator:
    with about(path):
        state: se.Accumulator = se.load(path)
        return state


def _merged(total: se.Accumulator, shard: se.Accumulator) -> se.Accumulator:
    """Merge a shard into the total. One with no counted rows need not have the same suite.

    A file without valid rows cannot show whether it holds labels or class scores, so its job may
    have chosen other metrics.
    """
    for empty, other in ((shard, total), (total, shard)):
        if not (empty.counted or empty.skipped or getattr(empty, "pending", 0)):
            return other
    try:
        return total.merge(shard)
    except ValueError:
        for empty, other in ((shard, total), (total, shard)):
            if not (empty.counted or getattr(empty, "pending", 0)):
                # The other state may not have been built to skip rows.
                with suppress(ValueError, TypeError):
                    add_skipped(other, empty.skipped)
                    return other
        raise
