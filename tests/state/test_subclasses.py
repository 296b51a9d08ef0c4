"""A user's class works as it was written, or is refused before a wrong number comes of it."""

import math
import pickle

import numpy as np
import pytest

import streameval as se
from tests.checks import fed, refused


class Percent(se.MAE):
    def get(self, now=None):
        return 100 * super().get(now)


class InLogs:
    def update(self, y_true, y_pred):
        super().update(np.log(y_true), np.log(y_pred))


class LogMAE(InLogs, se.MAE):
    pass


class FirstOnly(se.Suite):
    def get(self, now=None):
        return next(iter(super().get(now).values()))


@pytest.mark.parametrize("metric", [Percent, LogMAE, lambda: FirstOnly(se.MAE())])
@pytest.mark.parametrize(
    "wrap",
    [
        se.Suite,
        lambda m: se.Suite(named=m),
        se.GroupBy,
        se.PerColumn,
        se.Rolling,
        se.Bootstrap,
        lambda m: se.TimeWindow(m, 60),
        lambda m: se.Decayed(m, 60),
        lambda m: se.DelayedLabels(m, 60),
    ],
)
def test_an_override_that_would_be_ignored_is_refused(wrap, metric):
    with pytest.raises(TypeError, match=r"own (get|update)\(\).*MeanLoss"):
        wrap(metric())


def test_an_override_works_on_its_own():
    assert se.from_state_dict(fed(Percent(), 3, 1).state_dict()).get() == 200


class Costed(se.MeanLoss):
    def __init__(self, costs=None, seed=0, clock="24h", metric="cost", **inputs):
        super().__init__(**inputs)
        self.costs = costs

    def loss(self, y_true, y_pred):
        return abs(y_true - y_pred) * [self.costs.get(y, 1) for y in y_true]


@pytest.mark.parametrize("wrap", [lambda m: m, se.Suite, se.Rolling])
@pytest.mark.parametrize("costs", [{1: 10.0, "1": [{2: None}]}, {np.int64(1): np.float32(10)}])
def test_options_of_a_loss_reload_the_same(costs, wrap, tmp_path):
    m = wrap(Costed(costs, clock="12h"))
    m.save(tmp_path / "loss.json")
    for loaded in se.load(tmp_path / "loss.json"), pickle.loads(pickle.dumps(m)):
        m.load_state_dict(loaded.state_dict())
        assert fed(loaded, 1, 0).flat() == {"costed": 10}
        assert loaded._metrics()["costed"].options == Costed(costs, clock="12h").options


@pytest.mark.parametrize("option", ["costs", "seed", "clock", "metric"])
def test_losses_that_differ_in_any_option_do_not_merge(option):
    with refused(m := Costed(), option):
        m.merge(Costed(**{option: "other"}))


def test_the_order_of_a_dict_is_no_difference():
    one, other = (se.Suite(Costed(costs)) for costs in ({1: 2, 3: 4}, {3: 4, 1: 2}))
    assert one.merge(fed(other, 1, 0)).get() == {"costed": 2}


@pytest.mark.parametrize("costs", [{(1, 2): 3}, {1}, np.ones(2), math.inf, abs])
def test_an_option_that_is_not_plain_data_is_refused_when_saved(costs, tmp_path):
    with pytest.raises(TypeError, match="costs is not plain data"):
        se.GroupBy(Costed(costs)).save(tmp_path / "loss.json")
    assert not list(tmp_path.iterdir())


class Preset(se.F1):
    def __init__(self):
        super().__init__("macro")


class Doubled(se.Huber):
    def __init__(self, delta=1.0):
        super().__init__(2 * delta)


class Tagged(se.MAE):
    def __init__(self, tag="none", **inputs):
        super().__init__(**inputs)
        self.tag = tag


class Spread(se.MeanLoss):
    def __init__(self, *costs):
        super().__init__()

    def loss(self, y_true, y_pred):
        return y_true


@pytest.mark.parametrize("kind", [Preset, Doubled, Tagged, Spread])
@pytest.mark.parametrize("save", [se.Accumulator.state_dict, pickle.dumps])
def test_a_class_that_would_not_load_as_it_was_is_refused_when_saved(save, kind):
    for m in kind(), se.Suite(kind()), se.GroupBy(kind()):
        with pytest.raises(TypeError, match=f"cannot save {kind.__name__}"):
            save(m)


class Groups(se.GroupBy):
    pass


def test_a_plain_subclass_of_a_wrapper_loads():
    loaded = se.from_state_dict(fed(Groups(se.MAE()), 3, 1, by="a").state_dict())
    assert (type(loaded), loaded.get()) == (Groups, {"a": 2})
