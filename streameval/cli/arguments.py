"""The commands and their options."""

import argparse
import io
import re
from collections.abc import Sequence

import streameval as se

_EXAMPLES = """examples:
  streameval score preds.csv --y-true price --y-pred forecast --task regression
  streameval score 'day-*.parquet' --y-true fraud --y-pred score --task binary --by country
  streameval score preds.jsonl --y-true animal --y-pred 'p_*' --task multiclass --json
  streameval score part-1.csv --y-true y --y-pred yhat --metrics mae,rmse --save 1.json
  streameval merge 1.json 2.json --report report.html"""

_SECONDS = {"s": 1, "m": 60, "min": 60, "h": 3600, "d": 86400, "w": 7 * 86400}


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
        return commands.add_parser(name, help=summary, description=summary, allow_abbrev=False)

    score = command("score", "compute metrics over CSV, TSV, JSON Lines or Parquet files")
    score.add_argument("files", nargs="+", metavar="FILE", help="a file, a glob, or - for stdin")
    for add in (_columns, _metrics, _reading, _outputs):
        add(score)
    merge = command("merge", "combine states saved with --save, as if scored together")
    merge.add_argument("states", nargs="+", metavar="STATE", help="a saved state, or a glob")
    _outputs(merge)
    command("metrics", "list the metrics and their options")

    options = parser.parse_args(argv)
    if options.command == "score" and (options.time is None) != (options.every is None):
        score.error("--time and --every go together, as in --time created_at --every 1d")
    return options


def _columns(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("columns").add_argument
    add("--y-true", required=True, metavar="COL", help="the truth")
    add(
        "--y-pred",
        required=True,
        metavar="COL",
        help="the prediction or score. Class probabilities are a list column, or several "
        "columns: cat,dog,fox or 'p_*'",
    )
    add("--weight", metavar="COL", help="the weight of each row")
    add("--by", metavar="COL", action="append", help="also score each group: country or a,b")
    add("--time", metavar="COL", help="also score each period of time")
    add("--every", type=_duration, metavar="PERIOD", help="such as 30s, 15m, 1h, 1d or 1w")


def _metrics(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("metrics")
    choice = group.add_mutually_exclusive_group(required=True).add_argument
    choice("--task", choices=("regression", "binary", "multiclass"), help="the usual metrics")
    choice(
        "--metrics",
        metavar="LIST",
        action="append",
        help="such as mae,adjusted_r2:n_features=6; `streameval metrics` lists them",
    )
    add = group.add_argument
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
    add("--decimal", choices=("point", "comma"), help="the decimal mark, if it is in doubt")
    add("--encoding", type=_encoding, default="utf-8", metavar="NAME", help="if it is not UTF-8")
    add("--text-labels", action="store_true", help="labels are text as written: 07 is not 7")
    add("--time-format", metavar="FORMAT", help="such as %%d/%%m/%%Y; or s, ms, us, ns, excel")


def _outputs(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("output").add_argument
    add("--save", metavar="STATE", help="save the state, for `streameval merge` or se.load()")
    add("--json", action="store_true", help="print JSON instead of a table")
    add("--report", metavar="FILE.html", help="write a self-contained page with tables and plots")


def _duration(text: str) -> int:
    # Letter case counts: 1M is a month to many, and must not pass for a minute.
    match = re.fullmatch(r"([1-9][0-9]{0,5})(s|m|min|[hHdDwW])", text.strip())
    if not match:
        raise argparse.ArgumentTypeError(f"{text!r} is not a whole number and one of s, m, h, d, w")
    return int(match[1]) * _SECONDS[match[2].lower()]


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
