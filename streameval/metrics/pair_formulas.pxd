cimport cython
cimport numpy as cnp
from libc cimport math
from libc.stdint cimport int64_t

from streameval cimport native
from streameval.core.formula cimport Formula
from streameval.rows.context cimport Context
from streameval.summaries cimport contingency
from streameval.summaries.contingency cimport Pairs
from streameval.summaries.counts cimport Tallies
from streameval.summaries.summary cimport SummarySet

cdef object EMPTY

@cython.final
@cython.no_gc
cdef class Shown:
    cdef dict nested
    cdef list rows
    cdef cnp.ndarray weights

    @cython.locals(i=Py_ssize_t, last=int64_t, row=dict)
    cdef int lay_out(self, Pairs table, Context context) except -1
    cdef bint catch_up(self, Pairs table, Context context) except -1

@cython.locals(shown=Shown, nested=dict, row=dict)
cdef dict _of_table(Pairs table, Context context)
@cython.locals(flip=int, cell=int, i=int)
cdef dict _of_two_sides(Tallies counts, Context context)

cdef class Matrix(Formula):
    @cython.locals(rows=SummarySet, counts=object)
    cpdef value(self, summary, Context context)

@cython.locals(below=int64_t)
cdef cnp.ndarray _places(Pairs table, Context context)
@cython.locals(i=Py_ssize_t)
cdef double _expected_distance(double* shares, Py_ssize_t size) noexcept
cdef double _expected_square(double* shares, Py_ssize_t size) noexcept

cdef class WeightedKappa(Formula):
    cdef bint quadratic
    cdef double undefined

    @cython.locals(rows=SummarySet, table=Pairs, classes=Py_ssize_t, size=Py_ssize_t)
    cpdef value(self, summary, Context context)
