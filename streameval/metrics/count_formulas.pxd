cimport cython
cimport numpy as cnp
from libc cimport math

from streameval cimport native
from streameval.rows.context cimport Context
from streameval.core.formula cimport Formula
from streameval.summaries.counts cimport BinaryCounts, Counts
from streameval.summaries.summary cimport SummarySet
from streameval.summaries.tags cimport TagCounts

cdef double NAN
cdef int TP, FP, FN, TN, BINARY, MICRO, MACRO, WEIGHTED, BY_CLASS
cdef cnp.ndarray BOTH_SIDES

cdef cnp.ndarray order_of(Counts counts, Context context)
cdef list labels_of(Counts counts, Context context)
@cython.locals(four=double[4], named=bint)
cpdef dict by_class(Counts counts, Context context)

cdef class Rate(Formula):
    cdef readonly double top[4]
    cdef readonly double bottom[4]
    cdef int average
    cdef double undefined, undefined_class
    cdef frozenset left_out
    cdef bint in_a_mean

    cdef double _rate(self, double* four, double undefined) noexcept
    @cython.locals(rows=SummarySet, counts=Counts, four=double[4], pooled=double[4], tags=bint)
    cpdef value(self, summary, Context context)

cdef class MeanRecall(Formula):
    cdef bint geometric
    cdef double undefined

    @cython.locals(rows=SummarySet, counts=Counts, four=double[4])
    cpdef value(self, summary, Context context)

cdef class Agreement(Formula):
    cdef bint kappa
    cdef double undefined

    @cython.locals(rows=SummarySet, counts=Counts, four=double[4])
    cpdef value(self, summary, Context context)
