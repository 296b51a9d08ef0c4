"""Delivering a result: nothing is printed until the report and the state are saved."""

import importlib
import os
import sys
from argparse import Namespace
from collections.abc import Iterable, Mapping, Sequence

import streameval as se
from streameval.cli import paths, printing
from streameval.cli.errors import Refusal, listed, quoted
from streameval.cli.requirements import Verdict
from streameval.cli.results import Results, notes_in
from streameval.core import files

TERMINAL_ROWS = 60


def check(options: Namespace, inputs: Sequence[str]) -> None:
    """Refuse now what would otherwise fail after the long work, or would destroy an input."""
    taken = {paths.identity(path): "an input" for path in inputs}
    for flag, path in (("--save", options.save), ("--report", options.report)):
        if path is None:
            continue
        if path in ("", paths.STDIN) or (os.path.exists(path) and not os.path.isfile(path)):
            raise Refusal(f"{flag} needs the name of an ordinary file, not {path!r}")
        folder = os.path.dirname(os.path.realpath(path))
        if not (os.path.isdir(folder) and os.access(folder, os.W_OK)):
            raise Refusal(f"{flag} {path}: its folder does not exist or cannot be written to")
        if os.path.exists(path) and not os.access(path, os.W_OK):
            raise Refusal(f"{flag} {path}: the file is read-only; choose another name")
        if (key := paths.identity(path)) in taken:
            raise Refusal(f"{flag} {path} would overwrite {taken[key]}; choose another name")
        taken[key] = f"the file of {flag}"
    if options.report:
        importlib.import_module("streameval.cli.report")


def check_names(options: Namespace, state: se.Accumulator, to_come: Sequence[str] = ()) -> None:
    """Refuse a `--sort` or `--require` that names none of this state's results."""
    leaf = state.layers[-1]
    metrics = [*(leaf.members or [leaf.name]), *to_come]
    bounds = [f"{name}_{note}" for name in metrics for note in notes_in(state)]
    alerts = ["alerts"] * bool(options.reference_until)
    named = [
        ("--require", r.name, metrics + bounds, ["n", "skipped", *alerts]) for r in options.require
    ]
    named += [("--sort", options.sort, metrics, ["n"])] * bool(options.sort)
    for flag, name, known, counts in named:
        if name not in counts and name not in known and name.partition("/")[0] not in known:
            raise Refusal(
                f"{flag} names {quoted(name)}, which is not among the results: "
                f"{', '.join([*known, *counts])}"
            )


def deliver(
    state: se.Accumulator,
    options: Namespace,
    subject: Sequence[tuple[str, Sequence[str]]],
    pictures: se.Accumulator | None = None,
    notes: Sequence[str] = (),
    unmatched: Mapping[str, int] | None = None,
) -> list[Verdict]:
    """Print, save and report, and return the requirements that are not met.

    Args:
        subject: What was scored, for the report: headings, each with its names.
        pictures: The same rows as `state`, in metrics that only the report draws.
    """
    results = Results(state, options.sort, options.min_rows, options.interval, notes, unmatched)
    if options.reference_until:
        results.find_alerts(options.reference_until)
    results.judge(options.require)
    skipped = results.first.uncounted["skipped"]
    if not results.first.overall.n:
        why = "every row was skipped; run without --skip-invalid to see why"
        # With --save this may be an empty shard, which is no fault since others may have rows.
        if not options.save:
            raise Refusal(why if skipped else "there are no rows to score")
        results.notes += [f"{why.capitalize()}."] * bool(skipped)
    elif options.sort and options.sort not in ("n", *results.first.names):
        raise Refusal(f"--sort needs one value: choose from {listed(results.first.names, 20)}")
    pieces: Iterable[str]
    if options.json:
        pieces = printing.as_json(results)
    else:
        pieces = [printing.text(results, TERMINAL_ROWS if sys.stdout.isatty() else None)]

    if options.report:
        from streameval.cli.report import page

        html = page(results, subject, pictures).encode("utf-8", "backslashreplace")
        with files.writing(options.report, html):
            if options.save:
                state.save(options.save)
    elif options.save:
        state.save(options.save)
    sys.stdout.writelines(pieces)
    print()
    return [verdict for verdict in results.verdicts if not verdict.met]
