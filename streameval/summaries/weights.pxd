cimport cython

from streameval.rows.block cimport Block
from streameval.rows.recode cimport Recode
from streameval.summaries cimport summary
from streameval.summaries.summary cimport Summary

@cython.no_gc
cdef class SquaredWeights(Summary):
    cdef public double squares[2]

    cdef void clear(self)
    cdef int fold(self, Block block, Py_ssize_t start, Py_ssize_t stop) except -1
    @cython.locals(theirs=SquaredWeights)
    cpdef void merge(self, other, Recode recode)
    cdef void scale(self, double factor)
    cdef bint fits(self, double weight) except -1
