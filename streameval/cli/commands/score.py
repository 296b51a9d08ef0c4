"""`streameval score`: files to one result."""

import os
import sys
from argparse import Namespace

from tqdm import tqdm

from streameval.cli import output, paths, reading
from streameval.cli.errors import about
from streameval.cli.reading.batch import Request
from streameval.cli.scorer import Scorer

PROGRESS_AFTER = 1.0


def run(options: Namespace) -> None:
    files = paths.expand(options.files)
    output.check(options, files)
    scorer = Scorer(options)
    request = _request(options)
    sizes = [0 if path == paths.STDIN else os.path.getsize(path) for path in files]
    rows = done = 0
    with _progress_bar(sum(sizes) if all(sizes) else None) as bar:
        for path, size in zip(files, sizes, strict=True):
            with about("standard input" if path == paths.STDIN else path):
                scorer.start_file(reading.format_of(path, request)[0])
                for batch, share in reading.read(path, request):
                    scorer.add(batch)
                    rows += batch.size
                    bar.set_description_str(f"{rows:,} rows", refresh=False)
                    bar.update(int(done + share * size) - bar.n)
            done += size
    if scorer.state.skipped and not scorer.state.n:
        note = "every row was skipped; run without --skip-invalid to see why"
        print(f"streameval: {note}", file=sys.stderr)
    output.deliver(scorer.state, options, files, scorer.pictures)


def _request(options: Namespace) -> Request:
    columns = {
        "y_true": options.y_true,
        "y_pred": options.y_pred,
        "w": options.weight,
        "t": options.time,
        "by": options.by and ",".join(options.by),
    }
    return Request(
        {role: name for role, name in columns.items() if name is not None},
        options.format,
        options.delimiter,
        options.encoding,
        options.skip_invalid,
    )


def _progress_bar(size: int | None) -> tqdm:
    """Shown only on a terminal, and only once the work has proved long. A pipe has no size."""
    shape = "{percentage:3.0f}% |{bar}| {desc}, {remaining} left" if size else "{desc}, {elapsed}"
    return tqdm(
        total=size, bar_format=shape, disable=None, leave=False, delay=PROGRESS_AFTER, miniters=0
    )
