"""No merge counts one accumulator twice, and a larger limit takes in a smaller one's rows."""

import pytest

import streameval as se
from tests.checks import fed, refused
from tests.subjects import SUITES, WRAPPED, for_each


@for_each([*SUITES, *WRAPPED])
def test_the_same_accumulator_twice_is_refused(subject):
    a = subject.rows(6).into(subject.make())
    a = a if a.mergeable else a.snapshot()
    b = a.fresh()
    for merge in (
        lambda: a.merge(a),
        lambda: a.merge(b, a),
        lambda: b.merge(a, a),
        lambda: se.merge([a, b, a]),
        lambda: se.merge(a for _ in range(2)),
    ):
        with refused(a, "twice"):
            merge()
    assert b.n == 0


def test_a_suites_member_twice_is_refused_and_a_copy_is_not():
    suite = fed(se.Suite(se.MAE(), again=se.MAE()), 3, 1)
    with pytest.raises(ValueError, match="twice"):
        se.MAE().merge(suite["mae"], suite["mae"])
    with pytest.raises(ValueError, match="twice"):
        se.merge(suite[name] for name in suite)
    assert se.merge([suite["mae"], suite["mae"].copy()]).n == 2


def test_a_generator_may_refill_one_accumulator_or_drop_each_shard():
    suite = se.Suite(se.MAE())
    member = suite["mae"]

    def refilled():
        for error in (1, 3):
            suite.reset()
            suite.update(error, 0)
            yield member
        suite.load_state_dict(fed(suite.fresh(), 8, 0).state_dict())
        yield member

    assert se.merge(refilled()).get() == 4
    assert se.merge(fed(se.MAE(), i, 0) for i in range(101)).get() == 50


NESTS = {
    "groups": lambda limit: se.GroupBy(se.MAE(), max_groups=limit),
    "decayed": lambda limit: se.Decayed(se.GroupBy(se.MAE(), limit), half_life=60),
    "delayed": lambda limit: se.DelayedLabels(se.GroupBy(se.MAE(), limit), ttl=60),
}


def grouped(m, keys):
    return fed(m, [1] * len(keys), [0] * len(keys), by=list(keys))


@pytest.mark.parametrize("make", NESTS.values(), ids=NESTS)
def test_raising_max_groups_as_the_error_advises_works(make):
    full = grouped(make(2), "ab")
    with refused(full, "max_groups"):
        grouped(full, "c")
    loaded = make(3)
    loaded.load_state_dict(full.state_dict())
    for roomy in loaded, make(3).merge(full), se.merge([full, make(3)]), se.merge([make(3), full]):
        assert list(grouped(roomy, "c").get()) == ["a", "b", "c"]
    with refused(full, "max_groups"):
        full.merge(loaded)
    with refused(full, "max_groups=3"):
        full.load_state_dict(loaded.state_dict())


def test_raising_max_pending_as_the_error_advises_works():
    full, merged, loaded = (se.DelayedLabels(se.MAE(), 60, max_pending=n) for n in (2, 3, 3))
    full.predict([1, 2], [0, 0])
    with refused(full, "max_pending"):
        full.predict(3, 0)
    loaded.load_state_dict(full.state_dict())
    for roomy in loaded, se.merge([full, merged]), merged.merge(full):
        roomy.predict(3, 0)
        roomy.label([1, 2, 3], [1, 2, 6])
        assert (roomy.get(), roomy.n) == (3, 3)
