"""Checks an installed streameval: `python tests/installed.py [interpreted]`."""

import pickle
import sys
import warnings
from pathlib import Path

with warnings.catch_warnings(record=True) as caught:
    warnings.simplefilter("always")
    import streameval as se

compiled = sys.argv[1:] != ["interpreted"]
package = Path(se.__file__).parent
assert package.parent != Path(__file__).resolve().parents[1], "this is the checkout"
assert se.compiled is compiled
assert [warning.category for warning in caught] == ([] if compiled else [RuntimeWarning])
assert (package / "py.typed").exists()

suite = se.Suite.binary()
suite.update([0, 0, 1], [0.1, 0.4, 0.35])
shard = suite.fresh()
shard.update(1, 0.8)
merged = pickle.loads(pickle.dumps(se.merge([suite, shard])))
assert merged.get()["roc_auc"] == 0.75
print(f"streameval {se.__version__} works, {'compiled' if compiled else 'interpreted'}")
