"""Delivering a result: all of its outputs are made before any of them appears."""

import importlib
import os
import sys
from argparse import Namespace
from collections.abc import Sequence

import streameval as se
from streameval.cli import paths
from streameval.cli.errors import Refusal
from streameval.cli.results import Results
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


def deliver(
    state: se.Accumulator,
    options: Namespace,
    inputs: Sequence[str],
    pictures: se.Accumulator | None = None,
) -> None:
    """`pictures` holds the same rows as `state`, for metrics that only the report draws."""
    results = Results(state)
    if options.json:
        text = results.json()
    else:
        max_rows = TERMINAL_ROWS if sys.stdout.isatty() else None
        text = "\n\n".join(table.text(max_rows) for table in results.tables())

    if options.report:
        from streameval.cli.report import page

        html = page(results, inputs, pictures).encode("utf-8", "backslashreplace")
        with files.writing(options.report, html):
            if options.save:
                state.save(options.save)
    elif options.save:
        state.save(options.save)
    print(text)
