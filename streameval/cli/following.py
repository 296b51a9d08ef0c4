"""`--follow`: scoring a pipe that stays open, with results and a saved state along the way."""

import signal
import time
from argparse import Namespace
from contextlib import suppress

import numpy as np

from streameval.cli import printing, reading
from streameval.cli.errors import Refusal
from streameval.cli.nest import period_start
from streameval.cli.reading.batch import Request
from streameval.cli.reading.live import LiveText, Stopped
from streameval.cli.results import Results
from streameval.cli.scorer import Scorer

SAVE_EVERY = 1.0
# After each output, wait this many times as long as it took, so that most of the time goes to
# reading.
_REST = 4
_SIGNALS = (signal.SIGINT, signal.SIGTERM)


def follow(files: list[str], request: Request, scorer: Scorer, options: Namespace) -> None:
    """Score rows until the pipe closes or a signal comes."""
    kind, codec = reading.format_of(files[0], request)
    if len(files) > 1 or codec or kind not in (None, *reading.TEXT_READERS):
        raise Refusal("--follow reads one pipe of CSV or JSON Lines that is not compressed")
    reporter = _Reporter(scorer, options)
    text = LiveText(files[0], request.encoding, reporter.catch_up)
    earlier = [signal.signal(number, lambda *_: text.stop()) for number in _SIGNALS]
    try:
        with suppress(Stopped):
            for batch in reading.read(files[0], request, text):
                scorer.add(batch)
                if batch.size:
                    reporter.note_rows()
            reporter.close_all()
        reporter.print_closed()
    except (Refusal, BrokenPipeError):
        reporter.save()  # Save what was counted, since a pipe cannot be read again.
        raise
    finally:
        for number, handler in zip(_SIGNALS, earlier, strict=True):
            signal.signal(number, handler)


class _Reporter:
    """Prints each period when it closes, and saves the state now and then.

    A period closes when a row of a later one arrives. If it gets more rows, it is printed again.
    """

    def __init__(self, scorer: Scorer, options: Namespace) -> None:
        self._scorer, self._options = scorer, options
        self._printed: dict[object, int] = {}  # how many rows each period had when it was printed
        # The time of the row that came last. The largest time so far could be one row's mistake.
        self._present = -np.inf
        # The earliest time among the rows whose period has not been printed since they came.
        self._earliest_new = np.inf
        self._rows_saved = 0
        self._print_at = self._save_at = 0.0

    def note_rows(self) -> None:
        times = self._scorer.times[~np.isnan(self._scorer.times)]
        if len(times):
            self._present = times[-1]
            self._earliest_new = min(self._earliest_new, times.min())
        self.catch_up()

    def close_all(self) -> None:
        self._present = np.inf

    def catch_up(self) -> None:
        if (start := time.monotonic()) >= self._print_at:
            self.print_closed()
            self._print_at = time.monotonic() + _REST * (time.monotonic() - start)
        if (start := time.monotonic()) >= self._save_at and self._rows() > self._rows_saved:
            self.save()
            self._save_at = time.monotonic() + max(SAVE_EVERY, _REST * (time.monotonic() - start))

    def _rows(self) -> int:
        return self._scorer.state.counted + self._scorer.state.skipped

    def save(self) -> None:
        if self._options.save and self._rows() > self._rows_saved:
            try:
                self._scorer.state.save(self._options.save)
            except OSError as error:  # An OSError would be reported as a failure to read the pipe.
                raise Refusal(f"--save failed: {error}") from None
        self._rows_saved = self._rows()

    def print_closed(self) -> None:
        options = self._options
        if not options.every:
            return
        open_from = period_start(self._present, options)
        if not self._earliest_new < open_from:
            return
        self._earliest_new = open_from
        results = Results(self._scorer.state, options.sort, options.min_rows, options.interval)
        write = printing.period_json if options.json else printing.period_text
        for period in results.first.periods or ():
            is_closed = period.time is not None and period.time.timestamp() < open_from
            if is_closed and self._printed.get(period.time) != period.n:
                print(write(results, period, period.time in self._printed), flush=True)
                self._printed[period.time] = period.n
