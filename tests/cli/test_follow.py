"""--follow, on a real pipe."""

import json
import signal
import subprocess
import sys
import threading
import time
from pathlib import Path

import pytest

import streameval as se

DAILY = "--y-true y --y-pred p --metrics mae --time t --every 1d --follow"
PATIENCE = 120


@pytest.fixture
def start(tmp_path):
    running = []

    def start(*arguments):
        command = [sys.executable, "-m", "streameval", "score", "-", *DAILY.split(), *arguments]
        pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
        process = subprocess.Popen(
            [*command, "--json", "--save", tmp_path / "s.json"],
            cwd=Path(__file__).parents[2],
            bufsize=0,
            **pipes,
        )
        running.append((process, threading.Timer(PATIENCE, process.kill)))
        running[-1][1].start()
        return process

    yield start
    for process, timer in running:
        timer.cancel()
        with process:
            process.kill()


def answer(process, rows):
    process.stdin.write(rows.encode())
    return json.loads(process.stdout.readline())


def day(number, n, mae, **more):
    return {"time": f"2024-01-0{number}T00:00:00Z", "n": n, "metrics": {"mae": mae}, **more}


def test_a_period_is_printed_as_it_closes_and_again_if_it_changes(start):
    process = start()
    assert answer(process, "y,p,t\n0,1,2024-01-01\n0,2,2024-01-02\n") == day(1, 1, 1)
    assert answer(process, "0,5,2024-01-01\n0,4,2024-01-02\n") == day(1, 2, 3, revised=True)
    out, err = process.communicate()
    last, whole = map(json.loads, out.splitlines())
    assert (last, whole["n"], process.returncode, err) == (day(2, 2, 3), 4, 0, b"")


@pytest.mark.skipif(sys.platform == "win32", reason="needs signals")
@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM], ids=["INT", "TERM"])
def test_a_signal_delivers_the_whole_lines_so_far(start, tmp_path, number):
    process = start("--format", "jsonl")
    rows = '{"y":0,"p":1,"t":"2024-01-01"}\n{"y":0,"p":3,"t":"2024-01-02"}\n{"y":0,"p'
    assert answer(process, rows) == day(1, 1, 1)
    while process.poll() is None and not (
        (tmp_path / "s.json").exists() and se.load(tmp_path / "s.json").n == 2
    ):
        time.sleep(0.02)
    process.send_signal(number)
    assert json.loads(process.stdout.read())["metrics"] == {"mae": 2}
    assert (process.wait(), process.stderr.read()) == (0, b"")
    assert se.load(tmp_path / "s.json").n == 2


def test_an_invalid_row_stops_the_run_and_keeps_the_rows_before_it(start, tmp_path):
    process = start()
    answer(process, "y,p,t\n0,1,2024-01-01\n0,2,2024-01-02\n")
    _, err = process.communicate(b"0,oops,2024-01-02\n")
    assert (process.returncode, se.load(tmp_path / "s.json").n) == (1, 2)
    assert b"standard input: row 3 (line 4)" in err


@pytest.mark.parametrize("bad", ["0,oops,a\n", "0,1e300,a\n,1,a\n", ",1,a\n0,oops,a\n"])
def test_rows_that_arrive_together_with_a_later_invalid_one_are_saved(cli, bad):
    cli.write("y,p,g\n0,1,a\n0,3,b\n" + bad + "0,9,b\n")
    arguments = "score f.csv --y-true y --y-pred p --metrics mae --by g --follow --save s.json"
    assert cli.run(arguments)[0] == 1
    assert se.load("s.json").get() == {("a",): {"mae": 1}, ("b",): {"mae": 3}}


def test_an_invalid_first_row_leaves_an_earlier_state_alone(cli):
    cli.write("earlier", "s.json")
    assert "row 1" in cli.refuses("y,p\n0,oops\n0,1\n", "--metrics mae --follow --save s.json")


def test_following_gives_the_result_of_reading(cli):
    cli.write('Title\r\ny,p,t,g\r\n0,1,2024-01-01,"a\r\né"\r\n\r\n0,3,2024-01-02,b')
    *periods, whole = map(json.loads, cli.text("score f.csv --by g --json", DAILY).splitlines())
    assert whole == cli.json("score f.csv --by g", DAILY.removesuffix("--follow"))
    assert periods[1] == day(2, 1, 3, groups=[{"group": {"g": "b"}, "n": 1, "metrics": {"mae": 3}}])
    assert cli.text("score f.csv --by g", DAILY).count("Period (UTC)") == 2


@pytest.mark.parametrize(
    "files", ["f.csv g.csv", "f.csv --format parquet", "f.csv --format csv.gz"]
)
def test_only_one_stream_of_plain_text_can_be_followed(cli, files):
    cli.write("y,p,t\n")
    cli.write("y,p,t\n", "g.csv")
    assert "--follow reads one pipe" in cli.refusal("score", files, DAILY)
