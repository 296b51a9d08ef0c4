"""Tables, JSON, progress, and failing cleanly."""

import re
import runpy
import sys
from pathlib import Path

import pytest

import streameval as se
from streameval.cli.commands import score
from streameval.cli.scorer import Scorer

BINARY = "y,p,g,t\n1,0.9,a,2024-01-01\n0,0.2,a,2024-01-02\n1,0.4,b,2024-01-02\n0,,b,2024-01-02\n"
SCORE = "score f.csv --y-true y --y-pred p --task binary --skip-invalid"


def test_the_table_shows_values_rows_groups_and_times(cli):
    cli.write(BINARY)
    text = cli.text(SCORE, "--by g --time t --every 1d")
    assert re.search(r"roc_auc +1\.0000", text)
    assert "1 skipped" in text
    assert re.search(r"^b +1 ", text, re.MULTILINE)
    assert re.search(r"^2024-01-02 +2 ", text, re.MULTILINE)


def test_a_table_written_to_a_file_has_every_group(cli):
    cli.write("y,p,g\n" + "".join(f"0,1,group{i}\n" for i in range(100)))
    text = cli.text("score f.csv --y-true y --y-pred p --metrics mae --by g")
    assert len(re.findall(r"group\d+", text)) == 100


def test_json_has_null_for_what_is_undefined_or_infinite(cli):
    result = cli.score("y,p\n0,1\n0,1\n", "--metrics r2,mape,mae")
    assert result == {"n": 2, "skipped": 0, "metrics": {"r2": None, "mape": None, "mae": 1}}


def test_skipping_every_row_is_not_silent(cli):
    cli.write("y,p\n1,high\n")
    assert "every row was skipped" in cli.refusal(SCORE)
    assert "Every row was skipped" in cli.text(SCORE, "--save s.json")


def test_escape_codes_do_not_reach_the_terminal(cli):
    cli.write("y,p,g\n1,0.5,\x1b[2J\n")
    assert "\x1b" not in cli.text(SCORE, "--by g")
    assert "\x1b" not in cli.refuses("\x1b[2J,p\n", "--task binary", name="\x1b[2J.csv")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("--save f.csv", "would overwrite an input"),
        ("--report ./f.csv", "would overwrite an input"),
        ("--save out --report out", "would overwrite the file of --save"),
        ("--save s.json --report nowhere/r.html", "folder does not exist"),
        ("--save f.csv/s.json", "folder does not exist"),
        ("--save .", "ordinary file"),
    ],
)
def test_bad_outputs_are_refused_before_any_is_written(cli, arguments, message):
    cli.write(BINARY)
    assert message in cli.refusal(SCORE, arguments)


def test_a_bad_row_leaves_earlier_outputs_whole(cli):
    cli.write("earlier", "s.json")
    assert "row 4" in cli.refuses(BINARY, "--task binary --save s.json --report r.html")


def test_a_full_disk_leaves_no_report(cli, monkeypatch):
    def save(*_):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(se.Suite, "save", save, raising=False)
    cli.write(BINARY)
    assert "No space left" in cli.refusal(SCORE, "--save s.json --report r.html")


def test_ctrl_c_writes_nothing(cli, monkeypatch):
    def interrupt(*_):
        raise KeyboardInterrupt

    monkeypatch.setattr(Scorer, "add", interrupt)
    cli.write(BINARY)
    assert cli.run(SCORE, "--save s.json") == (130, "", "streameval: interrupted\n")
    assert list(cli.folder()) == [Path("f.csv")]


def test_progress_shows_only_on_a_terminal(cli, monkeypatch):
    monkeypatch.setattr(score, "PROGRESS_AFTER", 0)
    cli.write(BINARY)
    assert cli.run(SCORE)[2] == ""
    monkeypatch.setattr(sys.stderr, "isatty", lambda: True)
    assert "% |" in cli.run(SCORE)[2]


def test_without_the_extra_a_message_says_what_to_install(cli, monkeypatch):
    monkeypatch.delitem(sys.modules, score.__name__)
    monkeypatch.setitem(sys.modules, "pyarrow", None)
    monkeypatch.delitem(sys.modules, "streameval.cli.truth")
    assert "cli extra" in cli.refuses(BINARY, "--task binary")


def test_the_example_agrees_with_itself(monkeypatch, capsys):
    root = Path(__file__).parents[2]
    monkeypatch.setenv("PYTHONPATH", str(root))
    monkeypatch.setattr(sys, "argv", ["score_file.py"])
    assert runpy.run_path(str(root / "examples" / "score_file.py"))["main"]() == 0
    assert "shards agree" in capsys.readouterr().out
