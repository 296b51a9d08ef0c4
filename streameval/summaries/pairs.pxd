cimport cython
cimport numpy as cnp
from libc cimport math
from libc.stdint cimport int64_t

from streameval cimport native
from streameval.summaries cimport bins as binning, summary
from streameval.summaries.bins cimport Bins, Run

cdef double NAN
cdef Py_ssize_t RECENT

@cython.locals(sixteenths=int)
cdef double share_below(int64_t low, int64_t high, int64_t key) noexcept
@cython.locals(first=Py_ssize_t, j=Py_ssize_t, right=double[2], below=double[2])
cdef tuple ordered_pairs(Bins bins, double up, double down)
cdef double unit_of(double total) noexcept
@cython.locals(ordered=double, reach=double)
cpdef tuple roc_area(Bins bins, double correction=*)
@cython.locals(i=Py_ssize_t)
cdef bint holds_counts(Bins bins) noexcept
@cython.locals(start=Py_ssize_t, half=Py_ssize_t)
cdef Py_ssize_t count_up_to(int64_t* keys, Py_ssize_t n, int64_t key) noexcept
@cython.locals(tied=bint)
cdef double rank(int64_t* keys, Py_ssize_t n, int64_t key) noexcept

@cython.final
@cython.no_gc
cdef class SortedKeys:
    cdef cnp.ndarray older, recent
    cdef Py_ssize_t size, added

    cdef double rank(self, int64_t key) noexcept
    @cython.locals(i=Py_ssize_t)
    cdef int add(self, int64_t key) except -1

@cython.final
@cython.no_gc
cdef class BinIndex:
    cdef Bins bins
    cdef tuple arrays
    cdef int64_t* order
    cdef int64_t* lows
    cdef int64_t* highs
    cdef int64_t* higher
    cdef double* before
    cdef double positives, negatives, ordered

    @cython.locals(n=Py_ssize_t, at=Py_ssize_t, j=Py_ssize_t, side=Py_ssize_t)
    cdef void _fill(self) noexcept
    @cython.locals(other=Py_ssize_t, i=Py_ssize_t, below=double)
    cdef double pairs_with(self, int64_t key, bint positive, Py_ssize_t started) noexcept
    @cython.locals(started=Py_ssize_t, i=Py_ssize_t, pairs=double)
    cdef double pairs_with_run(self, Run run, bint positive) noexcept

@cython.locals(i=Py_ssize_t, j=Py_ssize_t, first=Py_ssize_t, less=Py_ssize_t, twice=int64_t, passed=Py_ssize_t)
cdef double pairs_within(Run positives, Run negatives) noexcept

@cython.final
@cython.no_gc
cdef class PairCount:
    cdef BinIndex index
    cdef SortedKeys positives, negatives
    cdef double added

    cdef void _count(self, Run positives, Run negatives)
    cdef int add(self, int64_t key, bint positive) except -1
    cdef bint is_exact(self) noexcept
    cdef double ordered(self, double correction) noexcept
    cdef double area(self, double correction) noexcept
