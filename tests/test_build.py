import importlib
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
        "import sys, numpy; before = set(sys.modules); import streameval;"
        "print(*{name.split('.')[0] for name in set(sys.modules) - before})"
    )
    output = subprocess.check_output([sys.executable, "-c", script], cwd=PACKAGE.parent, text=True)
    added = {name for name in output.split() if "cython" not in name}
    assert added - sys.stdlib_module_names == {"streameval"}
