"""A file that is cut short, inconsistent or from a newer version gets a clear error."""

import base64
import json
import sys

import numpy as np
import pytest

import streameval as se
from tests.checks import fed, refused, state_of

R2 = fed(se.R2(), [1, 2, 4], [1, 3, 4])
F1 = fed(se.F1(average="macro"), ["a", "b", "c"], ["a", "a", "c"])
MATRIX = fed(se.ConfusionMatrix(), [0, 1, 2], [1, 1, 2])
AUC = fed(se.ROCAUC(), [0, 1, 1], [0.2, 0.3, 0.9])
WEIGHED = fed(se.ROCAUC(), [0, 1, 1], [0.2, 0.3, 0.9], [1, 2, 3])
BINNED = fed(se.ROCAUC(max_bins=16), [0, 1, 1] * 6, [0.2, 0.3, 0.9] * 6)
SUITE = fed(se.Suite(se.MAE(), se.R2()), [1, 2, 4], [1, 3, 4])


def test_a_file_cut_short_anywhere_is_refused_by_name(tmp_path):
    path = tmp_path / "state.json"
    AUC.save(path)
    whole = path.read_bytes().rstrip()
    for length in range(len(whole)):
        path.write_bytes(whole[:length])
        with pytest.raises(ValueError, match=r"state\.json"):
            se.load(path)


@pytest.mark.parametrize(
    "content",
    [b"[]", b"null", b"3", b'{"a": 1}', b"y,p\n1,2\n", b"\x80\x04\x95\xff\xfe", b"[" * 100_000],
    ids=["list", "null", "number", "other json", "csv", "binary", "deep"],
)
def test_another_kind_of_file_is_refused(content, tmp_path):
    (tmp_path / "other").write_bytes(content)
    with pytest.raises(ValueError, match="not a streameval state"):
        se.load(tmp_path / "other")


def test_a_missing_file_or_folder_is_an_os_error(tmp_path):
    with pytest.raises(FileNotFoundError):
        se.load(tmp_path / "absent.json")
    with pytest.raises(FileNotFoundError, match="absent"):
        R2.save(tmp_path / "absent" / "state.json")


def test_a_newer_format_asks_for_an_upgrade():
    state = {**R2.state_dict(), "streameval": 3}
    with pytest.raises(ValueError, match="upgrade"):
        se.from_state_dict(state)
    with refused(R2, "upgrade"):
        R2.load_state_dict(state)


@pytest.mark.parametrize("name", ["this.Metric", "os.getcwd", "dict", "Accumulator", "MeanLoss"])
def test_a_type_name_is_never_imported_or_called(name):
    with pytest.raises(ValueError, match=name):
        se.from_state_dict({**R2.state_dict(), "type": name})
    assert "this" not in sys.modules


def array(dtype, change):
    def edit(text):
        values = np.frombuffer(base64.b64decode(text), dtype).copy()
        return base64.b64encode(np.asarray(change(values), dtype).tobytes()).decode()

    return edit


INCONSISTENT = [
    (R2, "state/n", lambda n: -1),
    (R2, "state/n", lambda n: n + 1),
    (R2, "state/n", lambda n: 0),
    (R2, "state/n", lambda n: n - 1),
    (R2, "state/n", lambda n: 2.5),
    (R2, "state/weight", lambda w: [-3.0, 0.0]),
    (R2, "state/weight", lambda w: [30.0, 0.0]),
    (R2, "state/weight", lambda w: [float("nan"), 0.0]),
    (R2, "state/parts/0/sum", lambda s: [-1.0, 0.0]),
    (R2, "state/parts/1/squares", lambda s: [-1.0, 0.0]),
    (R2, "state/parts/1/mean", lambda m: ["inf", 0.0]),
    (R2, "state/parts", lambda parts: parts[:1]),
    (R2, "type", lambda name: "MAE"),
    (R2, "options", lambda options: {"unknown": 1}),
    (F1, "context/classes", lambda labels: labels[:2]),
    (F1, "context/classes", lambda labels: ["a", "a", "c"]),
    (F1, "context/classes", lambda labels: ["a", 1, "c"]),
    (F1, "state/parts/0/sums", array("<f8", lambda sums: 2 * sums)),
    (F1, "state/parts/0/sums", array("<f8", lambda sums: sums[:-2])),
    (F1, "state/parts/0/sums", lambda text: text[:-3]),
    (F1, "options/average", lambda average: "binary"),
    (MATRIX, "state/parts/0/pairs", array("<i8", lambda pairs: pairs + 5)),
    (MATRIX, "state/parts/0/pairs", array("<i8", lambda pairs: pairs - 5)),
    (MATRIX, "state/parts/0/pairs", array("<i8", lambda pairs: pairs[[0, 0, 1]])),
    (MATRIX, "state/parts/0/pairs", array("<i8", lambda pairs: [*pairs, 0])),
    (AUC, "context/sides", lambda labels: [0, 2]),
    (BINNED, "state/parts/0/edges", array("<i8", lambda edges: edges[::-1])),
    (BINNED, "state/parts/0/edges", array("<i8", lambda edges: edges[:-2])),
    (BINNED, "state/parts/0/mass", array("<f8", lambda mass: 3 * mass)),
    (BINNED, "state/parts/0/mass", array("<f8", lambda mass: np.add(mass, [-1, 1, 0, 0, 0, 0]))),
    (AUC, "state/parts/0/rows", array("<i8", lambda keys: keys[:2])),
    (AUC, "state/parts/0/rows", array("<f8", lambda scores: scores * np.nan)),
    (AUC, "state/parts/0/rows", array("<i8", lambda keys: [-(2**63), *keys[1:]])),
    (AUC, "state/parts/0/rows", array("<i8", lambda keys: [(0x7FF0 << 48) + 1, *keys[1:]])),
    (AUC, "state/parts/0/positives", lambda positives: 4),
    (WEIGHED, "state/parts/0/weights", array("<f8", lambda weights: weights[:2])),
    (WEIGHED, "state/parts/0/weights", array("<f8", lambda weights: [7, 0, -1])),
    (WEIGHED, "state/parts/0/weights", array("<f8", lambda weights: 2 * weights)),
    (SUITE, "options/members", lambda members: members[:1]),
    (SUITE, "options/members", lambda members: members * 2),
]


@pytest.mark.parametrize(
    ("accumulator", "path", "change"),
    INCONSISTENT,
    ids=[f"{accumulator.name}-{path}" for accumulator, path, _ in INCONSISTENT],
)
def test_an_inconsistent_state_is_refused(accumulator, path, change):
    state = node = json.loads(state_of(accumulator))
    *parents, last = (int(key) if key.isdigit() else key for key in path.split("/"))
    for key in parents:
        node = node[key]
    node[last] = change(node[last])
    with pytest.raises(ValueError, match=r"\w+ \w+"):
        se.from_state_dict(state)
    with refused(accumulator):
        accumulator.load_state_dict(state)


def test_wrappers_nested_without_end_are_refused():
    state = se.Rolling(se.MAE()).state_dict()
    for _ in range(2000):
        state = {**state, "options": {**state["options"], "metric": state}}
    with pytest.raises(ValueError, match="nest"):
        se.from_state_dict(state)


def test_soft_targets_are_refused_once_the_saved_classes_are_others():
    metric = se.ConfusionMatrix(soft=True)
    metric.update([0.3], [1])
    state = metric.state_dict()
    state["context"]["classes"][1] = 2
    with pytest.raises(se.InputError, match="other classes"):
        se.from_state_dict(state).update([0.3], [1])


def test_a_negative_total_of_a_term_that_cannot_be_negative_is_refused():
    metric = se.RMSSE()
    metric.update([1.0], [3.0], squared_scale=1.0)
    state = metric.state_dict()
    state["state"]["parts"][0]["sum"][0] = -4.0
    with pytest.raises(ValueError, match="damaged"):
        se.from_state_dict(state)
