"""Adds `--interpreted`, which runs the tests on the Python source, not the compiled build."""

import gc
import os
import sys
import warnings
from importlib.machinery import SOURCE_SUFFIXES, FileFinder, SourceFileLoader
from pathlib import Path

import pytest

PACKAGE = Path(__file__).resolve().parents[1] / "streameval"

# Not in a hook: a folder's own conftest.py may import the package before any hook runs.
if "--interpreted" in sys.argv or os.environ.get("STREAMEVAL_TEST_INTERPRETED"):
    os.environ["STREAMEVAL_TEST_INTERPRETED"] = "1"  # parallel workers do not see the arguments
    for folder in map(str, [*PACKAGE.iterdir(), *PACKAGE.glob("kernels/*")]):
        sys.path_importer_cache[folder] = FileFinder(folder, (SourceFileLoader, SOURCE_SUFFIXES))
    with warnings.catch_warnings(action="ignore", category=RuntimeWarning):
        import streameval  # noqa: F401


def pytest_addoption(parser):
    parser.addoption("--interpreted", action="store_true", help="ignore the compiled modules")


def pytest_collection_modifyitems(config, items):
    if config.getoption("--interpreted"):
        for item in items:
            if item.get_closest_marker("large"):
                item.add_marker(pytest.mark.skip(reason="too slow interpreted"))


@pytest.fixture
def no_collector():
    """Turns the garbage collector off, for a test in which a signal handler raises.

    Python discards an exception inside a callback of the collector, and Hypothesis installs one.
    """
    gc.disable()
    yield
    gc.enable()
