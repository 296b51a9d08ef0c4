cimport cython
from libc cimport math

from streameval cimport native
from streameval.rows cimport _cells
from streameval.rows.block cimport Block
from streameval.rows.fields cimport Field
from streameval.rows.recode cimport Recode
from streameval.summaries cimport histogram as histograms, summary
from streameval.summaries.histogram cimport Histogram
from streameval.summaries.summary cimport Summary

cdef Field TRUE_CODE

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
