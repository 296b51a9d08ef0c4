cimport cython
cimport numpy as cnp
from libc cimport math
from libc.stdint cimport int64_t

from streameval cimport native
from streameval.rows cimport _cells
from streameval.rows.block cimport Block
from streameval.rows.context cimport Context
from streameval.rows.recode cimport Recode
from streameval.summaries cimport bins as binning, pairs, summary
from streameval.summaries.bins cimport Bins, Compaction, Run
from streameval.summaries.pairs cimport BinIndex, PairCount
from streameval.summaries.summary cimport Summary
from streameval.rows.fields cimport Field

cdef Field CONFIDENCE, HIT, IS_POSITIVE, TRUE_CODE

cdef Py_ssize_t DEFAULT_BINS
cdef Bins NO_BINS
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
    cdef cnp.ndarray _resized(self, cnp.ndarray old, Py_ssize_t size)
    cdef Run _run(self, bint positive)
    cdef Bins _compacted(self)
    cpdef Bins settled(self)
    @cython.locals(count=PairCount, waiting=Py_ssize_t)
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
    @cython.locals(possible=bint)
    cdef bint fits(self, double weight) except -1

@cython.no_gc
cdef class ErrorHistogram(Histogram):
    cdef int fold(self, Block block, Py_ssize_t start, Py_ssize_t stop) except -1

@cython.no_gc
cdef class ConfidenceHistogram(Histogram):
    cdef int fold(self, Block block, Py_ssize_t start, Py_ssize_t stop) except -1

@cython.no_gc
cdef class ClassHistograms(Summary):
    cdef readonly list histograms
    cdef list reserved
    cdef public double weight[2]

    cdef void clear(self)
    @cython.locals(histogram=Histogram)
    cdef void _extend(self, Py_ssize_t classes)
    cdef list _expecting(self, Py_ssize_t classes)
    @cython.locals(histogram=Histogram)
    cdef int reserve(self, Block block, Py_ssize_t start, Py_ssize_t stop, bint weighted) except -1
    @cython.locals(theirs=ClassHistograms, histogram=Histogram, code=Py_ssize_t)
    cdef int reserve_for(self, other, Recode recode) except -1
    @cython.locals(histogram=Histogram, classes=Py_ssize_t)
    cdef int fold(self, Block block, Py_ssize_t start, Py_ssize_t stop) except -1
    @cython.locals(theirs=ClassHistograms, histogram=Histogram, code=Py_ssize_t)
    cpdef void merge(self, other, Recode recode)
    @cython.locals(histogram=Histogram)
    cdef void scale(self, double factor)
    @cython.locals(histogram=Histogram, count=Py_ssize_t)
    cdef Py_ssize_t cells(self) except -1
    @cython.locals(histogram=Histogram, fits=bint)
    cdef bint fits(self, double weight) except -1
