cimport cython
cimport numpy as cnp
from libc.stdint cimport int64_t

from streameval cimport native
from streameval.rows cimport recode as recoding
from streameval.summaries cimport bins as binning, totals
from streameval.summaries.bins cimport Bins
from streameval.summaries.compaction cimport Compaction
from streameval.summaries.counts cimport Tallies
from streameval.summaries.histogram cimport Histogram
from streameval.summaries.summary cimport Summary, SummarySet

cpdef void set_rows(SummarySet summaries, int64_t n, bint weighted)
@cython.locals(i=Py_ssize_t)
cpdef Py_ssize_t set_cells(Summary part, cnp.ndarray tiles, Py_ssize_t at) except -1
cpdef void set_tallies(Tallies part, cnp.ndarray values)
@cython.locals(
    bins=Bins, i=Py_ssize_t, places=Py_ssize_t, rows=int64_t, positives=int64_t, more=int64_t,
    more_positives=int64_t,
)
cpdef bint set_bins(Histogram part, cnp.ndarray binned, int64_t n) except -1
