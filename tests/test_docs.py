"""The code in the README, in docs/ and in the package's docstrings runs and prints what it shows.

The blocks of a page run in order, in one namespace and in an empty folder. A Python block with
`>>>` is a doctest, a `console` block holds `streameval` commands and their output, and a `csv`
block is written to the file that its title names. `<!-- not run -->` on the line before a block
leaves it out, and `<!-- needs: torch -->` (or dask, pyspark) makes the page an engine test.
"""

import ast
import contextlib
import doctest
import importlib
import io
import re
import runpy
import shlex
import sys
import textwrap
import types
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
import pytest

import streameval as se
from benchmarks import chart
from streameval.cli import main

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
BLOCK = re.compile(
    r"(?P<skip><!-- not run -->\s*\n)?^(?P<indent> *)```(?P<kind>python|pycon|console|csv)\b"
    r'(?: title="(?P<title>.*)")?\n'
    r"(?P<code>(?:.*\n)*?)(?P=indent)```",
    re.MULTILINE,
)
COMMAND = re.compile(r"^\$ streameval ((?:.*\\\n)*.*)\n((?:(?!\$ ).*\n)*)", re.MULTILINE)
JOBS = ["evaluating", "training-loops", "comparing", "monitoring", "distributed", "command-line"]
ENGINES = {"torch", "dask", "spark", "lightning", "transformers"}


def name_of(path):
    return path.relative_to(ROOT).as_posix()


def blocks(text):
    return [match for match in BLOCK.finditer(text) if not match["skip"]]


def output_of(command):
    printed = io.StringIO()
    with contextlib.redirect_stdout(printed), contextlib.redirect_stderr(printed):
        main(shlex.split(command.replace("\\\n", "")))
    return printed.getvalue()


def run_commands(text):
    commands = COMMAND.findall(text)
    assert len(commands) == len(re.findall(r"^\$ ", text, re.MULTILINE))
    for command, shown in commands:
        assert output_of(command) == shown, f"Expected other output from: {command}"


def run_doctest(text, namespace, path, line):
    test = doctest.DocTestParser().get_doctest(text, {}, name_of(path), str(path), line)
    # A doctest would copy the namespace, and the page's later blocks need what this one defines.
    test.globs = namespace
    failures = []
    runner = doctest.DocTestRunner(verbose=False, optionflags=doctest.ELLIPSIS)
    runner.run(test, out=failures.append, clear_globs=False)
    assert not failures, "".join(failures)


def run_page(text, namespace, path):
    for block in blocks(text):
        line, code = text.count("\n", 0, block.start("code")), textwrap.dedent(block["code"])
        if block["kind"] == "csv":
            Path(block["title"]).write_text(code, "utf-8")
        elif block["kind"] == "console":
            run_commands(code)
        elif re.search(r"^>>>", code, re.MULTILINE):
            run_doctest(code, namespace, path, line)
        else:
            exec(compile("\n" * line + code, str(path), "exec"), namespace)


def docstrings(path):
    """Examples are read from the source, since a compiled class hides some of its docstrings."""
    kinds = (ast.Module, ast.ClassDef, ast.FunctionDef)
    return [
        (node.body[0].lineno - 1, text)
        for node in ast.walk(ast.parse(path.read_text("utf-8")))
        if isinstance(node, kinds) and ">>>" in (text := ast.get_docstring(node) or "")
    ]


def case(path, engine):
    return pytest.param(path, id=name_of(path), marks=[pytest.mark.engine] if engine else [])


@pytest.fixture
def namespace(tmp_path, monkeypatch):
    """The globals of a real module, so that what an example defines can be pickled."""
    module = types.ModuleType("example")
    monkeypatch.setitem(sys.modules, module.__name__, module)
    monkeypatch.chdir(tmp_path)
    plt.switch_backend("agg")
    yield vars(module)
    plt.close("all")


@pytest.mark.parametrize(
    "page",
    [
        case(page, re.search(r"<!-- needs:.*(torch|dask|pyspark)", text))
        for page in PAGES
        if blocks(text := page.read_text("utf-8"))
    ],
)
def test_the_code_on_a_page_runs(page, namespace):
    run_page(page.read_text("utf-8"), namespace, page)


@pytest.mark.parametrize(
    "source",
    [
        case(source, source.stem in ENGINES)
        for source in sorted((ROOT / "streameval").rglob("*.py"))
        if docstrings(source)
    ],
)
def test_the_examples_in_docstrings_run(source, namespace):
    parts = source.relative_to(ROOT).with_suffix("").parts
    module = importlib.import_module(".".join(part for part in parts if part != "__init__"))
    for line, text in docstrings(source):
        run_doctest(text, {**vars(module), **namespace, "se": se, "np": np}, source, line)


def test_a_page_that_shows_a_wrong_result_fails(namespace):
    page = (
        "```python\nx = 1\n```\n<!-- not run -->\n```python\nx = 2\n```\n```pycon\n>>> x\n{}\n```\n"
    )
    run_page(page.format(1), namespace, PAGES[0])
    with pytest.raises(AssertionError, match="Expected"):
        run_page(page.format(2), namespace, PAGES[0])


def test_a_page_that_shows_the_wrong_output_of_a_command_fails(namespace):
    page = (
        '```csv title="a.csv"\ny,p\n1,3\n```\n```console\n'
        "$ streameval score a.csv --y-true y \\\n    --y-pred p --metrics mae --json\n"
        '{"n": 1, "skipped": 0, "metrics": {"mae": VALUE}}\n```\n'
    )
    run_page(page.replace("VALUE", "2.0"), namespace, PAGES[0])
    with pytest.raises(AssertionError, match="Expected"):
        run_page(page.replace("VALUE", "3.0"), namespace, PAGES[0])


@pytest.mark.parametrize("job", JOBS)
def test_a_job_page_opens_with_checked_output(job):
    opening = (ROOT / "docs" / f"{job}.md").read_text("utf-8").partition("\n## ")[0]
    assert {"pycon", "console"} & {block["kind"] for block in blocks(opening)}


def test_every_metric_has_a_row_with_its_formula():
    rows = re.findall(r"^\| `(\w+)", (ROOT / "docs/metrics.md").read_text("utf-8"), re.MULTILINE)
    assert {metric.__name__ for metric in se.METRICS.values()} <= set(rows)


def test_every_public_name_is_in_the_api_reference():
    listed = re.findall(r"^::: streameval\.(\w+)$", (ROOT / "docs/api.md").read_text("utf-8"), re.M)
    assert set(se.__all__) <= set(listed)


def test_the_demo_shows_agreeing_shards_a_winner_and_an_alert(capsys):
    assert runpy.run_path(str(ROOT / "examples/demo.py"))["main"]() == 0
    printed = capsys.readouterr().out
    assert "1,250 rows" in printed
    assert "The two agree" in printed
    assert "Winner by roc_auc: logistic" in printed
    assert "Alert: mae was 3.59 from 27 April" in printed
    assert ("NOT compiled" in printed) != se.compiled


def test_the_speed_chart_shows_the_figures_of_the_performance_page():
    drawn = chart.svg(chart.chosen((ROOT / "docs/performance.md").read_text("utf-8")))
    saved = (ROOT / "docs/images/speed.svg").read_text("utf-8")
    assert drawn == saved, "Redraw it with: python -m benchmarks.chart"


def test_the_speed_chart_adds_the_worst_loss_if_its_own_jobs_all_win():
    rows = [(*row, "1,200x") for row in chart.JOBS.values()]
    rows += [("Other", "`Slow`", "**0.5x**"), ("Other", "Less slow", "0.9x")]
    table = "## {}\n\n| Work | Fastest peer | Ratio |\n|---|---|---|\n| {} | river | {} |\n\n"
    *jobs, loss = chart.chosen("".join(table.format(*row) for row in rows))
    assert jobs == [(label, "river", 1200) for label in chart.JOBS]
    assert loss == ("Slow", "river", 0.5)


def test_the_readme_links_to_every_page_and_to_nothing_missing():
    links = set(re.findall(r"\]\((?!http)([^)#]+)", PAGES[0].read_text("utf-8")))
    assert {name_of(page) for page in PAGES[1:]} <= links
    assert [link for link in links if not (ROOT / link).exists()] == []
