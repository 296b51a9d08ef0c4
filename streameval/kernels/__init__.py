"""Loops over bare memory, which touch no Python object and so need no GIL.

The build compiles them once more for each wider instruction set, into a folder of that name. The
best folder that this processor can run goes to the front of the package's path.
"""

import os
from pathlib import Path

from numpy._core._multiarray_umath import __cpu_features__  # type: ignore[import-not-found]

# The terms that `losses.terms` computes from a truth and a prediction. These numbers, and those
# below, are repeated in `__init__.pxd`, where C needs them as constants.
ERROR, ABSOLUTE, SQUARED, TRUTH, ABSOLUTE_TRUTH, PREDICTION, PERCENT = range(7)
NONZERO_TRUTH, MISSED_ZERO, SYMMETRIC_PERCENT, HUBER, PINBALL, SQUARED_LOG, TWEEDIE = range(7, 14)

# The statistics of a row of class scores. For logits, TOTAL and SQUARES sum exp(score - TOP) and
# its square over every class but the best, which keeps their precision when that is near certain.
BEST, TOP, LOW, OWN, TOTAL, SQUARES, RANK, STATS = range(8)

# Flags that ask `class_scores.reduce` for more than BEST and TOP.
WITH_SUM, WITH_SOFTMAX, WITH_SQUARES, WITH_RANK, WITH_OWN, OF_LOGITS = 1, 2, 4, 8, 16, 32

# What `sums.moments` writes. The mean is CENTRE + OFFSET.
WEIGHT, CENTRE, OFFSET, SPREAD, MOMENTS = range(5)

LANES = 32
"""A sum runs in this many lanes, whatever the width of a vector, so that its bits never vary."""

STRIP = 2048
"""How many items to work on at a time, so that a kernel's passes stay in the nearest cache."""

VARIABLE = "STREAMEVAL_INSTRUCTION_SET"
FEATURES = {"avx512": ("AVX512F", "AVX512DQ", "AVX512BW", "AVX512VL"), "avx2": ("AVX2",)}


def instruction_sets() -> list[str]:
    """Those that were built and that this processor can run, the best first."""
    built = [name for name in FEATURES if Path(__file__).with_name(name).is_dir()]
    runnable = [name for name in built if all(map(__cpu_features__.get, FEATURES[name]))]
    return [*runnable, "baseline"]


instruction_set = os.environ.get(VARIABLE) or instruction_sets()[0]
if instruction_set not in instruction_sets():
    raise ImportError(
        f"{VARIABLE} is {instruction_set!r}, but this machine can run only {instruction_sets()}"
    )
if instruction_set != "baseline":
    __path__.insert(0, str(Path(__file__).with_name(instruction_set)))
