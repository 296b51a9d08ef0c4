import importlib
import pickle
import subprocess
import sys
from pathlib import Path

import pytest

import streameval as se

PACKAGE = Path(se.__file__).parent
DECLARATIONS = sorted(PACKAGE.glob("*/[!_]*.pxd"))


@pytest.mark.parametrize("declarations", DECLARATIONS, ids=lambda path: path.stem)
def test_each_hot_module_is_compiled_from_its_current_source(declarations, pytestconfig):
    module = importlib.import_module(f"streameval.{declarations.parent.name}.{declarations.stem}")
    loaded, source = Path(module.__file__), declarations.with_suffix(".py")
    if pytestconfig.getoption("--interpreted"):
        assert loaded == source
        assert not se.compiled
    else:
        assert loaded != source, "not compiled: run `make build`"
        newest = max(source.stat().st_mtime, declarations.stat().st_mtime)
        assert loaded.stat().st_mtime >= int(newest), "stale: run `make build`"
        assert se.compiled


def test_importing_needs_no_package_but_numpy():
    script = (
        "import sys, numpy; before = set(sys.modules); from streameval import *;"
        "print(*{name.split('.')[0] for name in set(sys.modules) - before})"
    )
    output = subprocess.check_output([sys.executable, "-c", script], cwd=PACKAGE.parent, text=True)
    added = {name for name in output.split() if "cython" not in name}
    assert added - sys.stdlib_module_names == {"streameval"}


def fresh_output(script):
    command = [sys.executable, "-W", "ignore", "-c", f"import sys, streameval as se\n{script}"]
    return subprocess.check_output(command, cwd=PACKAGE.parent, text=True).split()


def test_a_wrapper_is_imported_only_when_it_is_used():
    loaded = "print('streameval.compose.groups' in sys.modules)"
    script = f"se.MAE(); {loaded}; print('GroupBy' in dir(se)); se.GroupBy; {loaded}"
    assert fresh_output(script) == ["False", "True", "True"]


def test_every_public_name_is_found_and_no_other():
    assert all(getattr(se, name) is not None for name in se.__all__)
    assert not hasattr(se, "ScoreMetric")


def test_a_state_opens_before_its_classes_have_been_imported():
    metric = se.GroupBy(se.Suite(se.MedianAE(), se.R2()))
    metric.update([1.0, 5.0], [0.0, 1.0], by="a")
    pickled = f"__import__('pickle').loads({pickle.dumps(metric)})"
    for opened in pickled, f"se.from_state_dict({metric.state_dict()})":
        assert fresh_output(f"print({opened}.get()['a']['median_ae'])") == ["2.5"]
