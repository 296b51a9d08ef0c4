import math
import subprocess
import sys
from datetime import UTC, datetime, timedelta

import numpy as np
import pytest
from matplotlib import dates, rc_context
from matplotlib.text import Text

from streameval.display import confusion, curves, slices
from streameval.display.curves import Curve
from streameval.display.slices import Point

NOON = datetime(2026, 3, 1, 12, tzinfo=UTC)
HOUR = timedelta(hours=1)

# Each puts the text in every place where that plot shows a user's text.
PLOTS = {
    "roc": lambda text, ax: curves.roc([Curve(text, [0, 1], [0, 1])], ax=ax),
    "pr": lambda text, ax: curves.precision_recall([Curve(text, [1, 0], [0, 1])], ax=ax),
    "reliability": lambda text, ax: curves.reliability(Curve(text, [0.5], [0.5]), [1], ax),
    "errors": lambda text, ax: curves.error_distribution(text, [1.0], [1.0], 1.0, ax),
    "confusion": lambda text, ax: confusion.plot({text: {text: 1.0}}, [text], ax),
    "bars": lambda text, ax: slices.bars([Point(text, 1.0, 1)], text, text, ax),
    "time": lambda text, ax: slices.over_time({text: [(NOON, 1.0, 1)]}, HOUR, text, text, ax),
}


def legend(ax):
    return [text.get_text() for text in ax.get_legend().get_texts()]


@pytest.mark.parametrize("text", ["$5-$10", r"$\nope{$", "_hidden"])
@pytest.mark.parametrize("kind", PLOTS)
def test_users_text_is_drawn_as_it_is(kind, text, ax):
    assert PLOTS[kind](text, ax) is ax
    ax.figure.draw_without_rendering()
    shown = [artist for artist in ax.findobj(Text) if text in artist.get_text()]
    assert shown
    assert not any(artist.get_parse_math() for artist in shown)


def test_curves_drawn_on_the_same_axes_share_the_legend(ax):
    for name in ("_old", "$new$", "newest"):
        curves.roc([Curve(name, [0, 1], [0, 1])], ax=ax)
    assert legend(ax) == ["_old", "$new$", "newest"]


def test_rare_events_fill_the_reliability_plot(ax):
    curves.reliability(Curve("t", [0.001, 0.004], [0.0, 0.002]), [900, 100], ax)
    assert ax.get_xlim() == ax.get_ylim()
    assert 0.004 < ax.get_xlim()[1] < 0.005


def test_the_error_distribution_follows_the_weights(ax):
    curves.error_distribution("t", [1.0, 2.0], [3.0, 1.0], 1.0, ax)
    assert ax.lines[0].get_xydata().tolist() == [[0, 0], [1, 0.75], [2, 1]]


def test_one_wild_error_is_named_and_does_not_set_the_scale(ax):
    curves.error_distribution("t", [1.0, 2.0, 1e9], [500, 499, 1], 1.0, ax)
    assert ax.get_xlim()[1] == 4
    assert "1e+09" in ax.get_xlabel()


@pytest.mark.parametrize("sizes", [(1, 100), (100, 1)])
def test_overlaid_error_distributions_both_stay_in_view(sizes, ax):
    for size in sizes:
        curves.error_distribution("t", [size, 1e9], [999, 1], size, ax)
    assert ax.get_xlim()[1] == 200


def test_confusion_cells_are_shaded_by_their_share_of_the_true_class(ax):
    confusion.plot({0: {0: 999_999.0, 2: 1.0}, 1: {0: 1.0, 1: 3.0}}, [0, 1, 2], ax)
    shades = [[0.999999, 0, 1e-6], [0.25, 0.75, 0], [0, 0, 0]]
    np.testing.assert_allclose(ax.images[0].get_array(), shades)
    written = {text.get_position(): text.get_text() for text in ax.texts}
    assert written == {(0, 0): "1M", (2, 0): "1", (0, 1): "1", (1, 1): "3"}


def test_many_classes_make_a_small_picture(ax):
    confusion.plot({i: {i: 1.0} for i in range(50_000)}, range(50_000), ax)
    assert ax.images[0].get_array().shape == (24, 25)
    assert ax.get_xticklabels()[-1].get_text() == "(49,976 others)"
    assert "Of 50,000, the 24 with most rows" in ax.get_title()


def test_bars_are_sorted_and_an_undefined_value_keeps_its_line(ax):
    points = [Point("a", 2.0, 5), Point("b", math.inf, 1), Point(None, math.nan, 1)]
    slices.bars([*points, Point("c", -1.0, 1000)], "r2", "group", ax)
    names = [text.get_text() for text in ax.get_yticklabels()]
    assert names == ["None (n=1)", "c (n=1,000)", "a (n=5)", "b (n=1)"]
    assert [bar.get_width() for bar in ax.patches] == [0, -1, 2, 0]
    assert [text.get_text() for text in ax.texts] == ["nan", "-1.0000", "2.0000", "inf"]


def test_of_many_groups_the_largest_are_drawn_and_the_title_says_so(ax):
    slices.bars([Point(i, float(i), i) for i in range(1000)], "mae", "group", ax)
    assert [bar.get_width() for bar in ax.patches] == list(range(975, 1000))
    assert "Of 1,000, the 25 with most rows" in ax.get_title()


def test_of_many_series_the_largest_are_drawn_and_the_title_says_so(ax):
    slices.over_time({i: [(NOON, 1.0, i)] for i in range(30)}, HOUR, "mae", "group", ax)
    assert legend(ax) == [str(i) for i in range(20, 30)]
    assert "Of 30, the 10 with most rows" in ax.get_title()


def test_a_line_breaks_at_panes_with_no_rows(ax):
    panes = [(NOON + hour * HOUR, float(hour), 1) for hour in (5, 0, 1)]
    slices.over_time({None: panes}, HOUR, "mae", ax=ax)
    np.testing.assert_equal(ax.lines[0].get_ydata(), [0, 1, math.nan, 5])


def test_times_are_utc_whatever_zone_matplotlib_is_set_to(ax):
    with rc_context({"timezone": "Asia/Tokyo"}):
        slices.over_time({None: [(NOON, 1.0, 1)]}, HOUR, "mae", ax=ax)
        ax.figure.draw_without_rendering()
    assert "12:00" in [text.get_text() for text in ax.get_xticklabels()]
    assert dates.num2date(ax.get_xlim()[0], UTC) == NOON - HOUR


def test_without_matplotlib_only_drawing_fails_and_says_what_to_install():
    code = (
        "import sys; sys.modules['matplotlib'] = None\n"
        "from streameval.display import confusion, curves, slices\n"
        "print(confusion.table({}, [], 'fine')); curves.roc([])"
    )
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert done.stdout.startswith("fine")
    assert done.stderr.endswith("plot() needs matplotlib: pip install matplotlib\n")


def test_of_many_slices_of_one_size_the_extremes_are_drawn(ax):
    slices.bars([Point(i, float(i), None) for i in range(100)], "mae", "column", ax)
    assert [bar.get_width() for bar in ax.patches] == [*range(12), *range(88, 100)]
    assert "Of 100, the 24 at the two extremes" in ax.get_title()
