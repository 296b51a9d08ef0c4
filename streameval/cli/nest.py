"""The wrappers that the options put around a suite."""

import math
from argparse import Namespace

import numpy as np

import streameval as se
from streameval.cli.errors import Refusal


def around(suite: se.Suite, options: Namespace) -> se.Accumulator:
    """An empty accumulator for all the models, groups and periods."""
    are_several = len(options.y_pred) > 1
    rough = [name for name, member in suite.members.items() if not member.SMOOTH]
    state: se.Accumulator = suite.fresh()
    if are_several and suite.names[0] in rough:
        raise Refusal(
            f"the first metric decides between the models, and {rough[0]} has no interval to "
            "decide by. Put another metric before it in --metrics"
        )
    if are_several:
        state = se.Compare(state, options.y_pred)
    elif options.interval and rough:
        raise Refusal(f"--interval does not hold for {', '.join(rough)}; score those without it")
    elif options.interval:
        state = se.Jackknife(state)
    if options.every:
        state = _periods(state, options)
    return se.GroupBy(state) if options.by else state


def period_start(time: float, options: Namespace) -> float:
    """The start of the period of `--every` that holds this time."""
    if not math.isfinite(time):
        return time
    probe = _periods(se.MAE(), options)
    probe.update(0.0, 0.0, t=time)
    return probe.series()[0][0]


def _periods(metric: se.Accumulator, options: Namespace) -> se.TimeWindow:
    return se.TimeWindow(metric, None, options.every, tz=options.tz, max_ahead=None)


def add_skipped(state: se.Accumulator, rows: int) -> None:
    """Count rows that were skipped before any had shown the form of `y_pred`."""
    nothing = np.broadcast_to(np.array(None), rows)
    models = [name for layer in state.layers if isinstance(layer, se.Compare) for name in layer]
    y_pred = dict.fromkeys(models, nothing) or nothing
    state.update(nothing, y_pred, **dict.fromkeys(state.keywords, nothing))
