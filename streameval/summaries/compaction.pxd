cimport cython
cimport numpy as cnp
from libc.stdint cimport int64_t

from streameval cimport native
from streameval.summaries cimport bins as binning
from streameval.summaries.bins cimport Bins, Run

@cython.locals(i=Py_ssize_t)
cdef double _peek(Run run, int64_t high) noexcept
cdef int64_t _key_after(Run run, Py_ssize_t rows) noexcept
@cython.locals(rows=Py_ssize_t)
cdef inline Py_ssize_t _most_below(Run run, int64_t edge) noexcept
@cython.locals(side=Py_ssize_t, tied=Py_ssize_t, key=int64_t, last=int64_t)
cdef double _push_scores(Bins out, Run positives, Run negatives, int64_t edge) except -1
cdef int _push(Bins out, int64_t low, int64_t high, double positive, double negative) except -1
cdef int _push_peeked(Bins out, Run one, Run other, int64_t low, int64_t high, double positive, double negative) except -1

@cython.final
cdef class Compaction:
    cdef double max_bins, total, share, top_share, floor
    cdef Py_ssize_t rare
    cdef bint has_joined, crowded
    cdef cnp.ndarray above_array
    cdef double* above

    cdef double limit(self, double above) noexcept
    cdef void _find_rare(self, Bins bins, Py_ssize_t positives, Py_ssize_t negatives) noexcept
    @cython.locals(key=int64_t, last=int64_t, share=double, stop=int64_t, high=int64_t, rows=Py_ssize_t, joins=bint, taken=double)
    cdef double _push_rows(self, Bins out, Run positives, Run negatives, int64_t edge, double above) except -1
    @cython.locals(joins=bint, before=int64_t, after=int64_t, fits=bint)
    cdef Bins with_rows(self, Bins bins, Run positives, Run negatives)
    cdef Bins fitted(self, Bins bins)
    cdef bint _keeps(self, Bins bins, Py_ssize_t i) noexcept
    @cython.locals(low=int64_t, high=int64_t, place=int64_t, positive=double, negative=double)
    cdef void _join(self, Bins bins, Bins out, Py_ssize_t start, Py_ssize_t stop) noexcept
    @cython.locals(upper=Py_ssize_t)
    cdef void _walk(self, Bins bins, Bins out, Py_ssize_t start, Py_ssize_t stop, double above) noexcept
