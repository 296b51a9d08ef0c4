"""The commands and their options."""

import argparse
import io
import re
from collections.abc import Sequence
from datetime import datetime
from typing import Any

import streameval as se
from streameval.cli.requirements import Requirement
from streameval.core import durations
from streameval.rows.lengths import MONTH, WEEK

_EXAMPLES = """examples:
  streameval score preds.csv --y-true price --y-pred forecast --task regression
  streameval score 'day-*.parquet' --y-true fraud --y-pred score --task binary --by country
  streameval score preds.jsonl --y-true animal --y-pred 'p_*' --task multiclass --json
  streameval score out/ --y-true y --y-pred old --y-pred new --task binary --report report.html
  streameval score preds.csv --truth labels.csv --on id --y-true y --y-pred p --task binary
  streameval score preds.csv --y-true y --y-pred p --task binary --require 'roc_auc>=0.8'
  streameval score part-1.csv --y-true y --y-pred yhat --metrics mae,rmse --save 1.json
  streameval merge 1.json 2.json --report report.html"""

_TASKS = ("regression", "binary", "multiclass", "multilabel", "ranking")


def parse(argv: Sequence[str] | None) -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        prog="streameval",
        description="Score prediction files of any size in bounded memory, and merge saved states.",
        epilog=_EXAMPLES,
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("--version", action="version", version=f"streameval {se.__version__}")
    commands = parser.add_subparsers(dest="command", required=True)

    def command(name: str, summary: str) -> argparse.ArgumentParser:
        own = commands.add_parser(name, help=summary, description=summary, allow_abbrev=False)
        own.register("action", None, _Once)
        return own

    score = command("score", "compute metrics over CSV, TSV, JSON Lines, Parquet or Feather")
    score.add_argument(
        "files", nargs="+", metavar="FILE", help="a file, folder or glob, or - for stdin"
    )
    for add in (_columns, _truth, _metrics, _reading, _outputs):
        add(score)
    merge = command("merge", "combine states saved with --save, as if scored together")
    merge.add_argument("states", nargs="+", metavar="STATE", help="a saved state, folder or glob")
    _outputs(merge)
    command("metrics", "list the metrics and their options")

    options = parser.parse_args(argv)
    if options.command == "score":
        for is_wrong, message in _conflicts(options):
            if is_wrong:
                score.error(message)
    return options


class _Once(argparse.Action):
    """Stores a value. argparse would let a second one replace the first without a word."""

    def __call__(self, parser: Any, namespace: Any, value: Any, flag: str | None = None) -> None:
        given = vars(namespace).setdefault("given", {})
        if given.setdefault(self.dest, value) != value:
            parser.error(f"{flag} is given twice, and takes one value")
        setattr(namespace, self.dest, value)


def _conflicts(o: argparse.Namespace) -> list[tuple[object, str]]:
    return [
        (
            (o.time is None) != (o.every is None),
            "--time and --every go together, as in --time created_at --every 1d",
        ),
        (
            (o.truth is None) != (o.on is None),
            "--truth and --on go together, as in --truth labels.csv --on id",
        ),
        (o.allow_unmatched and not o.truth, "--allow-unmatched needs --truth"),
        (o.follow and o.truth, "--follow needs the truth in the same rows, not in --truth"),
        ((o.sort or o.min_rows) and not o.by, "--sort and --min-rows apply to the groups of --by"),
        (len(set(o.y_pred)) < len(o.y_pred), "--y-pred names one model twice"),
        (
            (o.tz or o.reference_until) and not o.time,
            "--tz and --reference-until apply to the periods of --time",
        ),
        (
            o.unit and not o.interval and len(o.y_pred) == 1,
            "--unit applies to intervals, so it needs --interval or several models",
        ),
        (o.k and o.task != "ranking", "--k is for --task ranking; in --metrics, write ndcg:k=5"),
        (o.query and o.follow, "--follow needs each query whole in one row, as lists"),
        (
            o.query and o.allow_unmatched,
            "--allow-unmatched would drop items from their queries, and so change the ranks",
        ),
    ]


def _columns(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("columns").add_argument
    add("--y-true", required=True, metavar="COL", help="the truth; for tags, a list or columns")
    add(
        "--y-pred",
        required=True,
        action="append",
        metavar="COL",
        help="the prediction or score. Class probabilities are a list column, or several "
        "columns: cat,dog,fox or 'p_*'. Repeat the option to compare models with the first",
    )
    add("--weight", metavar="COL", help="the weight of each row")
    add("--by", metavar="COL", action="append", help="also score each group: country or a,b")
    add("--time", metavar="COL", help="also score each period of time")
    add("--every", type=_duration, metavar="PERIOD", help="such as 30s, 15m, 1h, 1d, 1w or 1mo")
    add("--tz", type=_zone, metavar="ZONE", help="of the periods, and of times with no offset")
    add("--unit", metavar="COL", help="for intervals: marks rows that belong together, as by user")
    add("--query", metavar="COL", help="for ranking, if each row is one item of a query")
    add("--scale", metavar="COL", help="for mase: the naive forecast's mean absolute error")
    add("--squared-scale", metavar="COL", help="for rmsse: its mean squared error")


def _truth(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("truth in another file").add_argument
    add("--truth", metavar="FILE", action="append", help="holds --y-true; it is kept in memory")
    add("--on", metavar="COL", help="the id that pairs the rows of the two: id or store,day")
    add("--allow-unmatched", action="store_true", help="leave out rows with no partner, and count")


def _metrics(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("metrics")
    choice = group.add_mutually_exclusive_group(required=True).add_argument
    choice("--task", choices=_TASKS, help="the usual metrics")
    choice(
        "--metrics",
        metavar="LIST",
        action="append",
        help="such as mae,adjusted_r2:n_features=6; `streameval metrics` lists them",
    )
    add = group.add_argument
    add("--k", type=_count, metavar="N", help="how many ranks --task ranking judges (10)")
    add("--pos-label", metavar="X", help="the positive class, unless labels are 0/1 or true/false")
    add("--threshold", type=float, metavar="T", help="a score of T or more is positive (0.5)")
    add("--labels", metavar="A,B,...", help="the classes, in the order of their probabilities")
    add("--from-logits", action="store_true", help="the scores are logits")
    add("--predicted-labels", action="store_true", help="--y-pred holds labels, not scores")
    add("--skip-invalid", action="store_true", help="leave out invalid rows, and count them")


def _reading(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("reading").add_argument
    add("--format", metavar="EXT", help="if the name does not tell: jsonl, parquet, csv.gz, ...")
    add("--delimiter", type=_delimiter, metavar="CHAR", help="if it is not , ; | or a tab")
    add("--quoting", choices=("csv", "none"), help="whether quotes enclose values, if in doubt")
    add("--decimal", choices=("point", "comma"), help="the decimal mark, if it is in doubt")
    add("--encoding", type=_encoding, default="utf-8", metavar="NAME", help="if it is not UTF-8")
    add("--text-labels", action="store_true", help="labels are text as written: 07 is not 7")
    add("--time-format", metavar="FORMAT", help="such as %%d/%%m/%%Y; or s, ms, us, ns, excel")
    add("--keep-totals", action="store_true", help="score a row marked Total like any other")
    add("--follow", action="store_true", help="read an open pipe; print each period as it closes")


def _outputs(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("output").add_argument
    add(
        "--require",
        type=_requirement,
        action="append",
        default=[],
        metavar="CONDITION",
        help="exit with 3 unless it holds, as in 'roc_auc>=0.8' or 'n>1000'; may be repeated",
    )
    add("--interval", action="store_true", help="give 95%% intervals, also by group and period")
    add(
        "--reference-until",
        type=_date,
        metavar="DATE",
        help="list alerts: later periods that are worse than those before this date",
    )
    add("--sort", metavar="METRIC", help="list the groups from the worst to the best")
    add("--min-rows", type=_count, metavar="N", help="list only the groups with N rows or more")
    add("--save", metavar="STATE", help="save the state, for `streameval merge` or se.load()")
    add("--json", action="store_true", help="print JSON instead of a table")
    add("--report", metavar="FILE.html", help="write a self-contained page with tables and plots")


def _duration(text: str) -> str:
    """Check a period. One such as `14d` becomes `2w`, so that it starts on a Monday."""
    try:
        months = durations.months("a period", text)
        seconds = months * MONTH or durations.seconds("a period", text, 0)
    except ValueError as error:
        raise argparse.ArgumentTypeError(str(error)) from None
    if not (seconds.is_integer() and 1 <= seconds <= 1200 * MONTH):
        raise argparse.ArgumentTypeError(
            f"a period must be a whole number of seconds, from 1s to 100y, not {text!r}"
        )
    return text if months or seconds % WEEK else f"{seconds / WEEK:.0f}w"


def _zone(name: str) -> str:
    try:
        durations.zone(name)
    except ValueError as error:
        raise argparse.ArgumentTypeError(str(error)) from None
    return name


def _date(text: str) -> datetime:
    try:
        return datetime.fromisoformat(text)
    except ValueError:
        raise argparse.ArgumentTypeError(f"{text!r} is not a date such as 2024-03-31") from None


def _requirement(text: str) -> Requirement:
    if requirement := Requirement.parse(text):
        return requirement
    raise argparse.ArgumentTypeError(
        f"{text!r} is not a name, one of >= <= > < ==, and a number. Put it in quotes, as in "
        "'roc_auc>=0.8', since a shell takes > and < for its own"
    )


def _count(text: str) -> int:
    if not re.fullmatch("[1-9][0-9]{0,17}", text):
        raise argparse.ArgumentTypeError(f"{text!r} is not a whole number above 0")
    return int(text)


def _delimiter(text: str) -> str:
    text = "\t" if text in ("tab", "\\t") else text
    if len(text) != 1 or not text.isascii() or text in '"\r\n':
        raise argparse.ArgumentTypeError("give one ASCII character other than a quote, or 'tab'")
    return text


def _encoding(name: str) -> str:
    try:
        io.TextIOWrapper(io.BytesIO(), name)
    except LookupError:
        raise argparse.ArgumentTypeError(f"{name!r} is not a known text encoding") from None
    return "utf-8-sig" if name.lower() in ("utf-8", "utf8") else name
