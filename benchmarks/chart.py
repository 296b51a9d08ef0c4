"""Draws the README's speed chart from the benchmark's tables in docs/performance.md.

python -m benchmarks.chart
"""

import math
from collections.abc import Iterator
from html import escape
from pathlib import Path
from typing import NamedTuple

DOCS = Path(__file__).parent.parent / "docs"

# What each bar is called, and the heading and the first cell of its row on the page.
JOBS = {
    "MAE, a row at a time": ("Rows, batches and large arrays", "One row: MAE update"),
    "ROC AUC, a row at a time": ("Rows, batches and large arrays", "One row: ROCAUC update"),
    "MAE of the last 1,000 rows": ("Monitoring", "Rolling(MAE, 1000)"),
    "F1 in a training loop, on the CPU": ("Training loops", "F1"),
    "Perplexity of bfloat16 logits, on the CPU": (
        "Rows, batches and large arrays",
        "Logits (10,000, 1000): Perplexity, bfloat16",
    ),
    "MSE of 10M rows": ("Rows, batches and large arrays", "10M rows: MSE"),
    "ROC AUC of 10M rows": ("Rows, batches and large arrays", "10M rows: ROCAUC"),
    "RMSE of 100,000 groups": ("Monitoring", "100,000 groups: GroupBy(RMSE), get"),
    "NDCG@10 of 10,000 queries": (
        "Lists, forecasts, tags and clusters",
        "NDCG@10, 10,000 queries of 100",
    ),
    "Scoring a CSV file of 20M rows": ("Command line", "CSV"),
}

WIDTH, TOP, STEP = 800, 62, 28
LABELS_END, LEFT, RIGHT, PEERS = 270, 284, 614, 664
# These stand out about equally from white and from near black, so the picture needs no background.
GREY, FASTER, SLOWER = "#777c85", "#2f81d6", "#d1622b"


class Bar(NamedTuple):
    label: str
    peer: str
    ratio: float


def races(page: str) -> Iterator[tuple[str, Bar]]:
    """Each row that has a peer and a ratio, with the heading of its section."""
    heading, columns = "", []
    for line in page.splitlines():
        cells = [cell.strip(" *") for cell in line.strip("|").split("|")]
        if line.startswith("## "):
            heading = line.removeprefix("## ")
        elif not line.startswith("|"):
            columns = []
        elif not columns:
            columns = cells
        else:
            row = dict(zip(columns, cells, strict=False))
            peer, ratio = row.get("Fastest peer") or row.get("Peer"), row.get("Ratio", "")
            if peer and ratio.endswith("x"):
                name = peer.partition(",")[0].removesuffix(" (lazy)")
                yield heading, Bar(cells[0], name, float(ratio[:-1].replace(",", "")))


def chosen(page: str) -> list[Bar]:
    """A bar for each job. If none of them is a loss, the page's worst loss is added."""
    found = {(heading, bar.label): bar for heading, bar in races(page)}
    if missing := [row for row in JOBS.values() if row not in found]:
        raise SystemExit(f"performance.md lacks these rows, so change JOBS in chart.py: {missing}")
    bars = [found[row]._replace(label=label) for label, row in JOBS.items()]
    worst = min(found.values(), key=lambda bar: bar.ratio)
    if worst.ratio < 1 <= min(bar.ratio for bar in bars):
        bars.append(worst._replace(label=worst.label.replace("`", "")))
    return bars


def text(x: float, y: float, words: str, style: str = "") -> str:
    return f'<text x="{x:.0f}" y="{y:.0f}" {style}>{escape(words)}</text>'


def svg(bars: list[Bar]) -> str:
    """Bars on a logarithmic scale, to the right of 1x for a win and to the left for a loss."""
    powers = [0.0, *(math.log2(bar.ratio) for bar in bars)]
    low, high = math.floor(min(powers)), math.ceil(max(powers))
    bottom = TOP + STEP * len(bars)

    def at(power: float) -> float:
        return LEFT + (RIGHT - LEFT) * (power - low) / (high - low)

    title = "How many times as fast as the fastest other library"
    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{WIDTH}" height="{bottom + 28}" '
        f'viewBox="0 0 {WIDTH} {bottom + 28}" font-family="Helvetica, Arial, sans-serif" '
        f'font-size="14" fill="{GREY}" role="img"><title>{title}</title>',
        text(WIDTH / 2, 22, title, 'font-size="17" font-weight="bold" text-anchor="middle"'),
        text(at(0) - 8, TOP - 10, "slower", f'text-anchor="end" fill="{SLOWER}"'),
        text(at(0) + 8, TOP - 10, "faster", f'fill="{FASTER}"'),
        text(PEERS, TOP - 10, "than", 'font-weight="bold"'),
    ]
    for power in range(low, high + 1):
        line = f"M{at(power):.0f} {TOP - 4}V{bottom + 2}"
        parts.append(f'<path d="{line}" stroke="{GREY}" opacity="{0.2 if power else 1}"/>')
        parts.append(text(at(power), bottom + 20, f"{2.0**power:g}x", 'text-anchor="middle"'))
    for number, bar in enumerate(bars):
        y, colour = TOP + STEP * number, FASTER if bar.ratio >= 1 else SLOWER
        start, end = sorted([at(0), at(math.log2(bar.ratio))])
        shown = f"{bar.ratio:.2g}x" if bar.ratio < 10 else f"{bar.ratio:.0f}x"
        parts += [
            text(LABELS_END, y + 19, bar.label, 'text-anchor="end"'),
            f'<path d="M{start:.0f} {y + 5}H{end:.0f}v18H{start:.0f}z" fill="{colour}"/>',
            text(end + 6, y + 19, shown, f'font-weight="bold" fill="{colour}"'),
            text(PEERS, y + 19, bar.peer),
        ]
    return "\n".join([*parts, "</svg>\n"])


if __name__ == "__main__":
    picture = svg(chosen((DOCS / "performance.md").read_text("utf-8")))
    (DOCS / "images/speed.svg").write_text(picture, "utf-8")
