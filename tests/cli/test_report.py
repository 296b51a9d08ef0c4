"""The page of --report."""

import re
from html.parser import HTMLParser
from pathlib import Path

import pytest

SCORE = "score f.csv --y-true y --y-pred p --report r.html"
MARKUP = "<script>alert('$x^$')</script>"


class Page(HTMLParser):
    """Its tags, and the pieces of text in each section."""

    def __init__(self):
        super().__init__()
        self.tags, self.sections, self._texts = [], {}, []
        self.feed(Path("r.html").read_text("utf-8"))

    def handle_starttag(self, tag, attributes):
        self.tags.append((tag, dict(attributes)))
        if tag == "section":
            self._texts = self.sections[dict(attributes)["id"]] = []

    def handle_data(self, data):
        self._texts.append(data)

    def groups(self, section):
        return list(dict.fromkeys(t for t in self.sections[section] if re.fullmatch(r"g\d+", t)))


def errors(*sizes):
    """Group `g2` has an error of 2, and so on."""
    days = ("2024-01-01", "2024-01-02")
    rows = (f"0,{i},0,g{i},{days[k % 2]}\n" for i, size in enumerate(sizes) for k in range(size))
    return "y,p,q,g,t\n" + "".join(rows)


def test_it_is_one_page_whose_links_lead_to_its_sections(cli):
    cli.write("y,p,g,t\n1,0.9,a,2024-01-01\n0,0.2,a,2024-01-02\n1,0.4,b,2024-01-02\n")
    cli.text(SCORE, "--task binary --by g --time t --every 1d")
    page = Page()
    assert list(page.sections) == ["summary", "groups", "time", "diagnostics", "tables"]
    assert [a["href"] for _, a in page.tags if "href" in a] == [f"#{s}" for s in page.sections]
    assert all(a["src"].startswith("data:") for _, a in page.tags if "src" in a)
    pictures = [a["alt"].strip() for tag, a in page.tags if tag == "img"]
    assert pictures == ["ROC", "Precision-recall", "Reliability", "Confusion matrix"]
    assert {"Evaluation of f.csv", "3 rows", "roc_auc", "1.0000"} <= set(page.sections["summary"])


def test_groups_have_one_order_and_small_ones_do_not_lead(cli):
    cli.write(errors(30, 30, 30, 1))
    cli.text(SCORE, "--metrics mae,rmse --by g --time t --every 1d")
    page = Page()
    assert page.groups("summary") == ["g2", "g1", "g0"]
    assert page.groups("groups") == page.groups("tables") == ["g2", "g1", "g0", "g3"]
    cli.text(SCORE, "--metrics mae --by g --min-rows 1")
    assert Page().groups("summary") == Page().groups("groups") == ["g3", "g2", "g1", "g0"]


def test_the_report_leaves_the_printed_result_as_it_is(cli):
    cli.write(errors(2, 2))
    job = "--metrics mae --by g"
    assert cli.json(SCORE, job) == cli.json(SCORE.removesuffix("--report r.html"), job)


def test_every_model_is_on_the_first_screen(cli):
    cli.write(errors(2, 2))
    cli.text(SCORE, "--y-pred q --task regression --by g --time t --every 1d")
    summary = Page().sections["summary"]
    start = summary.index("mae")
    assert summary[start + 1 : start + 5] == ["p", "0.5000", "q", "0.0000"]


def test_users_text_stays_text(cli):
    rows = f"{MARKUP},b,b,{MARKUP},2024-01-01\nb,b,b,検,2024-01-02\n"
    name = cli.write(f"y,p,{MARKUP}2,{MARKUP},t\n{rows}", "&lt;f.csv")
    job = "--y-true y --y-pred p --metrics accuracy,recall:average=none --time t --every 1d"
    cli.text("score", name, job, f"--report r.html --by {MARKUP} --y-pred {MARKUP}2")
    page = Page()
    assert "script" not in {tag for tag, _ in page.tags}
    assert MARKUP in page.sections["groups"]
    assert f"Evaluation of {name}" in page.sections["summary"]


@pytest.mark.parametrize("rows", ["", "0,1,a,2024-01-01\n"])
def test_values_that_are_undefined_or_infinite_have_a_page_too(cli, rows):
    cli.write("y,p,g,t\n" + rows)
    cli.text(SCORE, "--metrics r2,mape --by g --time t --every 1d --save s.json")
    assert "nan" in Page().sections["summary"]
