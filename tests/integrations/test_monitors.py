"""What the adapters share, over every metric."""

import math

import pytest

from streameval.integrations import monitors
from tests.subjects import SINGLES


@pytest.mark.parametrize("subject", SINGLES, ids=lambda subject: subject.name)
def test_no_value_is_worse_than_the_one_that_stands_in_for_undefined(subject):
    metric = subject.rows(60).into(subject.make())
    worst = monitors.finite(metric, math.nan)
    assert abs(worst) <= monitors.LIMIT
    for value in metric.flat().values():
        assert not (value < worst if metric.bigger_is_better else value > worst)
