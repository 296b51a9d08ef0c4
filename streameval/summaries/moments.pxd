cimport cython
from libc cimport math
from libc.stdint cimport int64_t

from streameval cimport intrinsics, kernels
from streameval.kernels cimport losses, sums
from streameval.rows.block cimport Block
from streameval.rows.context cimport Context
from streameval.rows.recode cimport Recode
from streameval.summaries cimport summary
from streameval.summaries.summary cimport Summary

cdef dict TERMS

cdef double weight_of(Block block, Py_ssize_t start, Py_ssize_t n) noexcept

@cython.locals(gap=double, pull=double, step=double, before=double, share=double)
cdef (double, double) absorb(double* weights, double* mean, double* spread, double weight, double centre, double offset, double squares) noexcept nogil
cdef void add_lighter(double* cells, Py_ssize_t at, double x) noexcept nogil
cdef inline void absorb_row(double* weights, double* mean, double* spread, double weight, double x) noexcept nogil
@cython.locals(own=cython.p_double)
cdef void absorb_each(double* cells, int64_t* rows, double* x, double* w, Py_ssize_t n) noexcept nogil

@cython.no_gc
cdef class Moments(Summary):
    cdef public double weight[2]
    cdef public double mean[2]
    cdef public double squares[2]
    cdef int term
    cdef double gap, pull

    cdef void clear(self)
    cpdef double spread(self) noexcept
    @cython.locals(x=double)
    cdef int fold(self, Block block, Py_ssize_t start, Py_ssize_t stop) except -1
    @cython.locals(w=cython.p_double, results=double[4])
    @cython.final
    cdef void _fold_many(self, Block block, Py_ssize_t start, Py_ssize_t stop) noexcept
    @cython.locals(y=cython.p_double, p=cython.p_double)
    @cython.final
    cdef inline double* values(self, Block block, Py_ssize_t start, Py_ssize_t n) noexcept
    cdef void take(self, double* results) noexcept
    @cython.final
    cdef void absorb(self, double weight, double centre, double offset, double squares) noexcept
    @cython.locals(theirs=Moments)
    cpdef void merge(self, other, Recode recode)
    cdef void scale(self, double factor)
    cdef Py_ssize_t span(self) except -1
    cdef void store(self, double* cells, Py_ssize_t at) noexcept
    cdef void fetch(self, double* cells, Py_ssize_t at) noexcept
    @cython.locals(w=cython.p_double)
    cdef int scatter(self, Block block, Py_ssize_t start, Py_ssize_t n, double* cells, int64_t* rows) except -1
    cdef bint fits(self, double weight) except -1

@cython.no_gc
cdef class CoMoments(Summary):
    cdef readonly Moments y, p
    cdef public double products[2]

    cdef void clear(self)
    cdef void take(self, double* results) noexcept
    @cython.locals(w=cython.p_double, results=double[9])
    cdef int fold(self, Block block, Py_ssize_t start, Py_ssize_t stop) except -1
    cdef void _add(self, double within) noexcept
    @cython.locals(theirs=CoMoments)
    cpdef void merge(self, other, Recode recode)
    cdef void scale(self, double factor)
    cdef bint fits(self, double weight) except -1
    cdef Py_ssize_t span(self) except -1
    cdef void store(self, double* cells, Py_ssize_t at) noexcept
    cdef void fetch(self, double* cells, Py_ssize_t at) noexcept
