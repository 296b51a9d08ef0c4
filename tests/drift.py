"""The measures of drift in plain NumPy and SciPy, on all the rows at once."""

import numpy as np
from scipy import spatial, stats


def counts(y, w, reference, bins):
    """The rows that each side has in each bin. Weights count as Kish's number of rows."""
    edges = np.quantile(reference, np.arange(1, bins) / bins)
    theirs = np.bincount(np.searchsorted(edges, reference), minlength=bins)
    ours = np.bincount(np.searchsorted(edges, y), w / w.sum(), bins) / np.square(w / w.sum()).sum()
    return ours, theirs


def psi(y, p, w, reference, bins=10):
    ours, theirs = np.add(counts(y, w, reference, bins), 0.5)
    return stats.entropy(ours, theirs) + stats.entropy(theirs, ours)


def jensen_shannon(y, p, w, reference, bins=10):
    return spatial.distance.jensenshannon(*counts(y, w, reference, bins), base=2)
