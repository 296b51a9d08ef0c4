"""`streameval score`: files to one result."""

import os
import sys
from argparse import Namespace
from collections.abc import Iterable, Iterator
from itertools import accumulate

from streameval.cli import output, paths, reading
from streameval.cli.errors import Refusal
from streameval.cli.following import follow
from streameval.cli.reading.batch import Batch, Request
from streameval.cli.reading.columns import Wanted
from streameval.cli.requirements import Verdict
from streameval.cli.scorer import Scorer
from streameval.cli.truth import Truth

PROGRESS_AFTER = 1.0


def run(options: Namespace) -> list[Verdict]:
    files, truth_files = paths.expand(options.files), paths.expand(options.truth or [])
    if paths.STDIN in files and paths.STDIN in truth_files:
        raise Refusal("standard input can hold the predictions or the truth, but not both")
    output.check(options, files + truth_files)
    scorer = Scorer(options)
    # Only the files can show whether a multiclass task has the scores that log loss needs.
    to_come = ["log_loss"] if options.task == "multiclass" else []
    output.check_names(options, scorer.state, to_come)
    request, unmatched = _request(options), None
    if options.follow:
        follow(files, request, scorer, options)
    elif options.truth:
        truth = Truth(truth_files, options.on, request)
        for batch in _with_progress(reading.read_all(files, truth.request), files):
            scorer.add(truth.join(batch))
        unmatched = truth.unmatched(options.allow_unmatched)
    else:
        for batch in _with_progress(reading.read_all(files, request), files):
            scorer.add(batch)
    scorer.finish()

    output.check_names(options, scorer.state)
    subject = [
        ("Files", [*map(paths.shown, files)]),
        ("Truth", [options.y_true]),
        ("from", truth_files),
        ("Prediction" + "s" * (len(options.y_pred) > 1), options.y_pred),
        ("Weight", [options.weight] if options.weight else []),
        ("Query", [options.query] if options.query else []),
        ("Unit", [options.unit] if options.unit else []),
    ]
    notes = scorer.notes()
    return output.deliver(scorer.state, options, subject, scorer.pictures, notes, unmatched)


def _request(options: Namespace) -> Request:
    columns = [
        ("y_true", options.y_true),
        *(("y_pred", name) for name in options.y_pred),
        ("w", options.weight),
        ("t", options.time),
        ("by", options.by and ",".join(options.by)),
        *((role, getattr(options, role)) for role in ("unit", "query", "scale", "squared_scale")),
    ]
    return Request(
        [Wanted(role, text) for role, text in columns if text is not None],
        options.format,
        options.delimiter,
        options.quoting,
        options.encoding,
        options.skip_invalid,
    )


def _with_progress(batches: Iterable[Batch], files: list[str]) -> Iterator[Batch]:
    """A bar shows only on a terminal, and only once the work has proved long."""
    if not sys.stderr.isatty():
        yield from batches
        return
    from tqdm import tqdm

    sizes = {
        paths.shown(path): 0 if path == paths.STDIN else os.path.getsize(path) for path in files
    }
    ends = dict(zip(sizes, accumulate(sizes.values()), strict=True))
    total = sum(sizes.values()) if all(map(os.path.isfile, sizes)) else None  # a pipe has no size
    shape = "{percentage:3.0f}% |{bar}| {desc}, {remaining} left" if total else "{desc}, {elapsed}"
    rows = 0
    with tqdm(total=total, bar_format=shape, leave=False, delay=PROGRESS_AFTER, miniters=0) as bar:
        for batch in batches:
            yield batch
            rows += batch.size
            bar.set_description_str(f"{rows:,} rows", refresh=False)
            bar.update(int(ends[batch.path] - (1 - batch.share) * sizes[batch.path]) - bar.n)
