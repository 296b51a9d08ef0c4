cimport cython
cimport numpy as cnp
from libc cimport math
from libc.stdint cimport int64_t

from streameval cimport native
from streameval.rows cimport _cells, codec
from streameval.rows.block cimport Block
from streameval.rows.context cimport Context
from streameval.rows.recode cimport Recode
from streameval.summaries cimport bins as binning, bins_codec, pairs, summary
from streameval.summaries.bins cimport Bins, Run
from streameval.summaries.compaction cimport Compaction
from streameval.summaries.pairs cimport BinIndex, PairCount
from streameval.summaries.summary cimport Summary
from streameval.rows.fields cimport Field

cdef Field CONFIDENCE, HIT, IS_POSITIVE

cdef Py_ssize_t DEFAULT_BINS
cdef object EMPTY
cdef BinIndex NO_INDEX

cdef int64_t key_of(int64_t bits) noexcept

@cython.no_gc
cdef class Histogram(Summary):
    cdef double max_bins, heaviest, correction
    cdef public double squares[2]
    cdef Bins bins, view
    cdef cnp.ndarray keys, weights
    cdef Py_ssize_t positives, negatives, expected
    cdef tuple prepared
    cdef PairCount count

    cdef void clear(self)
    cdef int fold(self, Block block, Py_ssize_t start, Py_ssize_t stop) except -1
    @cython.locals(present=int64_t, front=Py_ssize_t, back=Py_ssize_t)
    @cython.final
    cdef int add(self, int64_t* scores, int64_t* sides, Py_ssize_t at, Block block, Py_ssize_t start, Py_ssize_t n) except -1
    @cython.final
    cdef inline int _begin_adding(self, Py_ssize_t n, bint weighted) except -1
    @cython.final
    cdef inline void _count_units(self, Py_ssize_t positives) noexcept
    cdef int reserve(self, Block block, Py_ssize_t start, Py_ssize_t stop, bint weighted) except -1
    @cython.final
    cdef int expect(self, Py_ssize_t n, bint weighted) except -1
    @cython.locals(theirs=Histogram)
    cdef int reserve_for(self, other, Recode recode) except -1
    @cython.locals(full=bint)
    @cython.final
    cdef inline bint _lacks_room(self, Py_ssize_t n, bint weighted) noexcept
    @cython.locals(limit=Py_ssize_t, size=Py_ssize_t)
    @cython.final
    cdef int _make_room(self, Py_ssize_t n, bint weighted) except -1
    @cython.locals(new=cnp.ndarray)
    cdef cnp.ndarray _resized(self, cnp.ndarray old, Py_ssize_t size)
    cdef Run _run(self, bint positive)
    cdef Bins _compacted(self)
    cpdef Bins settled(self)
    @cython.locals(count=PairCount, waiting=Py_ssize_t)
    @cython.final
    cdef PairCount _counted(self)
    @cython.locals(count=PairCount)
    cpdef double auc(self) except? -1
    @cython.locals(count=PairCount)
    cpdef double settled_correction(self) except? -1
    cdef Bins _united(self, Bins bins)
    cdef void unite(self, Bins bins)
    cdef void add_zeros(self, double weight)
    @cython.locals(theirs=Histogram)
    cpdef void merge(self, other, Recode recode)
    @cython.locals(step=Py_ssize_t, source=Py_ssize_t, at=Py_ssize_t)
    cdef void _take(self, Histogram theirs, bint positive)
    cdef void scale(self, double factor)
    cdef Py_ssize_t cells(self) except -1
    cdef bytes _waiting(self, cnp.ndarray buffer)
    @cython.locals(keys=cnp.ndarray, positives=Py_ssize_t, fits=bint)
    cdef int _load_rows(self, data) except -1
    @cython.locals(possible=bint)
    cdef bint fits(self, double weight) except -1

@cython.no_gc
cdef class ErrorHistogram(Histogram):
    cdef int fold(self, Block block, Py_ssize_t start, Py_ssize_t stop) except -1

@cython.no_gc
cdef class ConfidenceHistogram(Histogram):
    cdef int fold(self, Block block, Py_ssize_t start, Py_ssize_t stop) except -1
