cimport cython
from libc.stdint cimport int64_t

from streameval cimport native
from streameval.rows.block cimport Block
from streameval.rows.context cimport Context
from streameval.rows.fields cimport Field
from streameval.rows.recode cimport Recode
from streameval.summaries cimport summary
from streameval.summaries.summary cimport Summary

cdef Field BIN
cdef int64_t STRIDE

@cython.no_gc
cdef class BinWeights(Summary):
    cdef readonly object array
    cdef double* weights
    cdef Py_ssize_t size
    cdef readonly int64_t column
    cdef readonly double total, typical

    cdef void clear(self)
    cdef inline void _note(self, double weight, double typical) noexcept
    @cython.locals(first=int64_t, last=int64_t)
    cdef int fold(self, Block block, Py_ssize_t start, Py_ssize_t stop) except -1
    @cython.locals(theirs=BinWeights)
    cpdef void merge(self, other, Recode recode)
    cdef void scale(self, double factor)
    cdef Py_ssize_t cells(self) except -1
    cdef bint fits(self, double weight) except -1
