"""A histogram's bins as plain data. What is read back is checked, and never trusted."""

from __future__ import annotations

from typing import Any

import numpy as np

from streameval import native
from streameval.rows import codec
from streameval.summaries import bins as binning
from streameval.summaries import pairs
from streameval.summaries.bins import Bins

HALF_INFINITY = 0x7FF0 << 47  # half the key of inf


def are_keys(array: native.Array) -> bool:
    """Whether each item is the key of a score."""
    # Subtraction in place of comparison, which baseline x86-64 cannot do in vectors.
    keys, signs = native.i64(array, 0), 0
    for i in range(array.shape[0]):
        half = keys[i] >> 1
        signs |= (HALF_INFINITY - half - (keys[i] & 1)) | (HALF_INFINITY + half)
    return signs >= 0


def are_weights(array: native.Array, least: float) -> bool:
    weights, valid = native.f64(array, 0), True
    for i in range(array.shape[0]):
        valid &= least <= weights[i] < 1e300
    return valid


def dump(bins: Bins) -> dict[str, bytes]:
    """The bins as arrays. Over 64 bins get one edge each and 4-byte counts, if that is exact."""
    edges, mass = bins.edge_array[: 2 * bins.size], bins.mass_array[: 2 * bins.size]
    many = bins.size > 64
    if many and bins.is_exact():
        data = {"scores": codec.write_array(edges[::2])}
    else:
        data = {"edges": codec.write_array(edges)}
    if many and pairs.holds_counts(bins) and mass.max() < 2.0**32:
        return {**data, "counts": codec.write_array(mass.astype(np.uint32))}
    return {**data, "mass": codec.write_array(mass)}


def load(data: Any, max_bins: float) -> Bins:
    """The bins in a saved histogram. One that has waiting rows may have no bins."""
    if "scores" in data:
        edges = codec.read_array(data, "scores", np.int64).repeat(2)
    elif "edges" in data or "rows" not in data:
        edges = codec.read_array(data, "edges", np.int64)
    else:
        return binning.NO_BINS
    if "counts" in data:
        mass = codec.read_array(data, "counts", np.uint32).astype(np.float64)
    else:
        mass = codec.read_array(data, "mass", np.float64)
    fits = len(edges) == len(mass) <= 2 * max_bins and len(edges) % 2 == 0
    codec.require(fits and are_keys(edges) and are_weights(mass, 0.0), "a bin is invalid")
    bins = binning.bins_from(edges, mass)
    codec.require(bins.in_order(), "the bins are out of order")
    return bins
