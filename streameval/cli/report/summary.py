"""The report's first screen: the verdict, the main values, and where the model is worst."""

import math
from collections.abc import Callable, Sequence
from contextlib import suppress
from html import escape

import numpy as np

from streameval.cli import alerts
from streameval.cli.errors import printable
from streameval.cli.results import BOUNDS, DIFFERENCES, Results, Scores
from streameval.cli.slices import Slices
from streameval.display.cells import label, numbers
from streameval.display.table import Table
from streameval.native import Array

MAX_VALUES = 8
MAX_WORST = 5
MAX_ALERTS = 4
ENOUGH_ROWS = 30  # the extremes among smaller slices are mostly noise


def main_names(results: Results) -> list[str]:
    """The values that get a card and a chart. Those by class come last, since they may be many."""
    names = {name: None for scores in results.models.values() for name in scores.names}
    return sorted(names, key=lambda name: (name != results.sort, "/" in name))[:MAX_VALUES]


def lead_metric(results: Results) -> str:
    """The value by which slices are ranked."""
    return next(iter(main_names(results)), "")


def order_groups(results: Results, lead: str) -> str:
    """Put the groups in the one order of the whole page, and describe it."""
    if results.sort == "n":
        return "The largest groups come first."
    ranked = results.first.worst_first(results.first.groups, lead)
    is_large = _are_large(results.first.groups, results)[ranked] | bool(results.sort)
    results.order_groups(ranked[np.argsort(~is_large, kind="stable")])
    whose = f" of {next(iter(results.models))}" if results.are_several else ""
    small = f" Groups with fewer than {ENOUGH_ROWS} rows come last." * (not is_large.all())
    return f"The {results.first.extreme(lead)} {lead}{whose} comes first.{small}"


def html(results: Results, lead: str) -> str:
    first = results.first
    worst = [
        _worst(results, lead, "groups", first.by, lambda scores: scores.groups),
        _worst(results, lead, "periods", ["time"], lambda scores: scores.periods or Slices()),
    ]
    cards = "".join(_card(results, name) for name in main_names(results))
    return (
        f'<ul class="findings">{"".join(_findings(results))}</ul>'
        f'<div class="cards">{cards}</div>{_key(results)}<div class="worst">{"".join(worst)}</div>'
    )


def _findings(results: Results) -> list[str]:
    """One line for each thing that a reader may have to act on, the most pressing first."""
    verdicts = sorted(results.verdicts, key=lambda verdict: verdict.met)
    found = [("good" if each.met else "bad", f"The requirement {each}.") for each in verdicts]
    found += _winner(results) + _alerts(results)
    found += [("note", note) for note in results.notes]
    for name, scores in results.models.items():
        with suppress(ValueError):  # there are no label metrics
            whose = f"{name}: " * results.are_several
            found += [("plain", whose + note) for note in scores.overall.report().notes]
    return [f'<li class="{kind}">{escape(printable(text))}</li>' for kind, text in found]


def _winner(results: Results) -> list[tuple[str, str]]:
    if not (results.are_several and results.first.names):
        return []
    judge = results.first.names[0]
    if results.winner is None:
        return [("plain", f"No model is clearly the best by {judge} on these rows.")]
    return [("good", f"{results.winner} is the best model by {judge}, with 95% confidence.")]


def _alerts(results: Results) -> list[tuple[str, str]]:
    """A line for each group, since its metrics tend to fail together. Active alerts come first."""
    if results.alerts is None:
        return []
    lead = lead_metric(results)
    by_group: dict[object, list[alerts.Alert]] = {}
    for alert in sorted(
        results.alerts, key=lambda each: (not each["active"], each["metric"].split("/")[0] != lead)
    ):
        by_group.setdefault(alert["group"], []).append(alert)
    found = []
    for first, *others in list(by_group.values())[:MAX_ALERTS]:
        more = f" Further alerts for these rows: {len(others):,}." * bool(others)
        found.append(("bad" if first["active"] else "note", alerts.sentence(first) + more))
    if len(by_group) > MAX_ALERTS:
        found.append(("note", f"All {len(results.alerts):,} alerts are listed under Tables."))
    return found or [("good", "No alerts: no period is clearly worse than the reference.")]


def _key(results: Results) -> str:
    """What the small figures on the cards are."""
    if results.are_several:
        first = escape(label(next(iter(results.models))))
        text = (
            f"Under each later model are its difference from {first} and that one's 95% interval."
        )
    elif len(results.first.values) > len(results.first.names):
        text = "Under each value is its 95% interval."
    else:
        return ""
    return f'<p class="hint">{text}</p>'


def _interval(scores: Scores, name: str) -> str:
    """The interval of a value, or its difference from the first model with that one's interval."""
    for notes in BOUNDS, DIFFERENCES:
        found = [scores.values.get(scores.noted(name, note)) for note in notes]
        if None not in found:
            *difference, low, high = numbers(found)
            ends = "no interval" if "nan" in (low, high) else f"{low} to {high}"
            signed = "".join(f"<b>{'+' * d[0].isdigit()}{d}</b><br>" for d in difference)
            return f'<p class="interval"><span>{signed}{ends}</span></p>'
    return ""


def _card(results: Results, name: str) -> str:
    values = numbers([scores.values.get(name) for scores in results.models.values()])
    lines = []
    for index, (model, scores) in enumerate(results.models.items()):
        shown = f"<span>{escape(label(model, 24))}</span><b>{values[index]}</b>"
        alone = f"<p><strong>{values[index]}</strong></p>"
        lines.append(f'<p class="model{index}">{shown}</p>' if results.are_several else alone)
        lines.append(_interval(scores, name))
    direction = results.first.direction(name)
    return (
        f"<div><h3>{escape(label(name, 40))}</h3>{''.join(lines)}<small>{direction}</small></div>"
    )


def _are_large(slices: Slices, results: Results) -> Array:
    """Which slices have enough rows to be ranked. If none has, all are taken to."""
    large: Array = slices.n >= (results.min_rows or ENOUGH_ROWS)
    return large | (not large.any())


def _worst(
    results: Results,
    lead: str,
    kind: str,
    keys: Sequence[str],
    slices: Callable[[Scores], Slices],
) -> str:
    """A short table of the slices in which the first model is worst."""
    first = results.first
    defined = np.flatnonzero(~np.isnan(slices(first).values.get(lead, math.nan)))
    if len(defined) < 2:
        return ""
    large = defined[_are_large(slices(first).take(defined), results)]
    worst = large[first.worst_first(slices(first).take(large), lead)[:MAX_WORST]]
    models = [slices(scores).take(worst) for scores in results.models.values()]
    rows = [
        [*(alike[0].key or [alike[0].time]), alike[0].n, *(own.values.get(lead) for own in alike)]
        for alike in zip(*models, strict=True)
    ]
    overall = [scores.values.get(lead) for scores in results.models.values()]
    footer = [["overall", *["-"] * (len(keys) - 1), first.overall.n, *overall]]
    header = [*keys, "n", *(results.models if results.are_several else [lead])]
    which = f"{len(large):,} {kind}"
    if len(large) < len(defined):
        which += f" with {results.min_rows or ENOUGH_ROWS:,} rows or more"
    title = f"{first.extreme(lead).capitalize()} {lead} of {which}"
    return Table(title, header, rows, len(keys), footer).html()
