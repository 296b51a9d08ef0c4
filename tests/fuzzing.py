"""The size and seed of the fuzz tests.

For a long run, as under AddressSanitizer: `STREAMEVAL_FUZZ=200 pytest -k fuzz` does 200 times the
usual rounds, and `STREAMEVAL_FUZZ_SEED=1` tries other ones.
"""

import os
import random
from contextlib import contextmanager

SCALE = float(os.environ.get("STREAMEVAL_FUZZ", "1"))
SEED = os.environ.get("STREAMEVAL_FUZZ_SEED", "0")


def rounds(name, usual):
    """A generator of its own for each round, so that a failure does not depend on the size."""
    for index in range(max(1, round(usual * SCALE))):
        yield random.Random(f"{SEED} {name} {index}")


@contextmanager
def showing(case):
    try:
        yield
    except Exception as error:
        error.add_note(f"fuzzed input: {case!r}"[:3000])
        raise
