"""The report's first screen: the verdict, the main values, and where the model is worst."""

import math
from collections.abc import Callable, Sequence
from contextlib import suppress
from html import escape

from streameval.cli.errors import printable
from streameval.cli.results import Results, Scores, Slice
from streameval.display.cells import label, numbers
from streameval.display.table import Table

MAX_VALUES = 8
MAX_WORST = 5
ENOUGH_ROWS = 30  # the extremes among smaller slices are mostly noise


def main_names(results: Results) -> list[str]:
    """The values that get a card and a chart. Those by class come last, since they may be many."""
    names = {name: None for scores in results.models.values() for name in scores.values}
    return sorted(names, key=lambda name: (name != results.sort, "/" in name))[:MAX_VALUES]


def lead_metric(results: Results) -> str:
    """The value by which slices are ranked."""
    return next(iter(main_names(results)), "")


def order_groups(results: Results, lead: str) -> str:
    """Put the groups in the one order of the whole page, and describe it."""
    if results.sort == "n":
        return "The largest groups come first."
    ranked = results.first.worst_first(results.first.groups, lead)
    large = ranked if results.sort else _large(ranked, results)
    keys = {group.key for group in large}
    results.order_groups(large + [group for group in ranked if group.key not in keys])
    whose = f" of {next(iter(results.models))}" if results.are_several else ""
    small = f" Groups with fewer than {ENOUGH_ROWS} rows come last." * (len(large) < len(ranked))
    return f"The worst {lead}{whose} comes first.{small}"


def html(results: Results, lead: str) -> str:
    first = results.first
    worst = [
        _worst(results, lead, "groups", first.by, lambda scores: scores.groups),
        _worst(results, lead, "periods", ["time"], lambda scores: scores.periods or []),
    ]
    cards = "".join(_card(results, name) for name in main_names(results))
    return (
        f'<ul class="findings">{"".join(_findings(results))}</ul>'
        f'<div class="cards">{cards}</div><div class="worst">{"".join(worst)}</div>'
    )


def _findings(results: Results) -> list[str]:
    """One line for each thing that a reader may have to act on, the most pressing first."""
    verdicts = sorted(results.verdicts, key=lambda verdict: verdict.met)
    found = [("good" if each.met else "bad", f"The requirement {each}.") for each in verdicts]
    found += [("note", note) for note in results.notes]
    for name, scores in results.models.items():
        with suppress(ValueError):  # there are no label metrics
            whose = f"{name}: " * results.are_several
            found += [("plain", whose + note) for note in scores.overall.report().notes]
    return [f'<li class="{kind}">{escape(printable(text))}</li>' for kind, text in found]


def _card(results: Results, name: str) -> str:
    values = numbers([scores.values.get(name) for scores in results.models.values()])
    lines = (
        f'<p class="model{index}"><span>{escape(label(model, 24))}</span><b>{value}</b></p>'
        if results.are_several
        else f"<p><strong>{value}</strong></p>"
        for index, (model, value) in enumerate(zip(results.models, values, strict=True))
    )
    direction = results.first.direction(name)
    return (
        f"<div><h3>{escape(label(name, 40))}</h3>{''.join(lines)}<small>{direction}</small></div>"
    )


def _large(slices: list[Slice], results: Results) -> list[Slice]:
    return [each for each in slices if each.n >= (results.min_rows or ENOUGH_ROWS)] or slices


def _worst(
    results: Results,
    lead: str,
    kind: str,
    keys: Sequence[str],
    slices: Callable[[Scores], list[Slice]],
) -> str:
    """A short table of the slices in which the first model is worst."""
    first = results.first
    defined = [each for each in slices(first) if not math.isnan(each.values.get(lead, math.nan))]
    if len(defined) < 2:
        return ""
    large = _large(defined, results)
    worst = first.worst_first(large, lead)[:MAX_WORST]
    values = [
        {(each.key, each.time): each.values.get(lead) for each in slices(scores)}
        for scores in results.models.values()
    ]
    rows = [
        [*(each.key or [each.time]), each.n, *(own[each.key, each.time] for own in values)]
        for each in worst
    ]
    overall = [scores.values.get(lead) for scores in results.models.values()]
    footer = [["overall", *["-"] * (len(keys) - 1), first.overall.n, *overall]]
    header = [*keys, "n", *(results.models if results.are_several else [lead])]
    which = f"{len(large):,} {kind}"
    if len(large) < len(defined):
        which += f" with {results.min_rows or ENOUGH_ROWS:,} rows or more"
    return Table(f"Worst {lead} of {which}", header, rows, len(keys), footer).html()
