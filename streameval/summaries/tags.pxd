cimport cython
cimport numpy as cnp
from libc.stdint cimport int64_t

from streameval cimport intrinsics, native
from streameval.kernels cimport sums, tags as kernel
from streameval.rows cimport block as blocks
from streameval.rows.block cimport Block, Layout
from streameval.rows.context cimport Context
from streameval.rows.recode cimport Recode
from streameval.summaries cimport summary
from streameval.summaries.class_histograms cimport ClassHistograms
from streameval.summaries.counts cimport Counts, Tallies
from streameval.summaries.histogram cimport Histogram
from streameval.summaries.totals cimport Total

cdef int TP, FP, FN, TN
cdef Layout SCORED_ROWS
cdef object TRUTHS, PRED_TAGS, TAG_SCORES

cdef cnp.ndarray predictions(Block block, threshold)

@cython.no_gc
cdef class TagCounts(Counts):
    cdef double threshold

    cdef void clear(self)
    @cython.locals(truths=cnp.ndarray)
    cdef int reserve(self, Block block, Py_ssize_t start, Py_ssize_t stop, bint weighted) except -1
    @cython.locals(theirs=Tallies)
    cdef int reserve_for(self, other, Recode recode) except -1
    @cython.locals(truths=cnp.ndarray, k=Py_ssize_t, kind=Py_ssize_t)
    cdef int fold(self, Block block, Py_ssize_t start, Py_ssize_t stop) except -1
    @cython.locals(width=Py_ssize_t)
    cdef void _count(self, double* y, double* p, Py_ssize_t k, double* work, Py_ssize_t start, Py_ssize_t stop) noexcept
    @cython.locals(theirs=Tallies)
    cpdef void merge(self, other, Recode recode)
    cdef Py_ssize_t classes(self) except -1
    cdef double total(self) except? -1
    cdef void read(self, Py_ssize_t code, double total, double* out)
    cdef Py_ssize_t most(self, Context context) except -1
    cdef bint fits(self, double weight) except -1

@cython.no_gc
cdef class RowRate(Total):
    cdef double top[4]
    cdef double bottom[4]
    cdef double threshold

    cdef void clear(self)
    @cython.locals(truths=cnp.ndarray, k=Py_ssize_t, four=double[4], top=double, bottom=double, actual=int64_t, predicted=int64_t, both=int64_t, truth=int64_t, called=int64_t)
    cdef int terms(self, Block block, Py_ssize_t start, Py_ssize_t n) except -1

@cython.no_gc
cdef class ColumnHistograms(ClassHistograms):
    @cython.locals(truths=cnp.ndarray, histogram=Histogram, soft=bint)
    cdef int reserve(self, Block block, Py_ssize_t start, Py_ssize_t stop, bint weighted) except -1
    @cython.locals(truths=cnp.ndarray, histogram=Histogram, code=Py_ssize_t, rows=Block)
    cdef int fold(self, Block block, Py_ssize_t start, Py_ssize_t stop) except -1
    @cython.locals(truths=cnp.ndarray, k=Py_ssize_t, count=Py_ssize_t, side=int64_t, share=double)
    cdef Py_ssize_t _column(self, Block block, Py_ssize_t code, Py_ssize_t start, Py_ssize_t n, Block rows) except -1
