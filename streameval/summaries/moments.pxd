cimport cython
from libc cimport math
from libc.stdint cimport int64_t

from streameval.rows.block cimport Block
from streameval.rows.context cimport Context
from streameval.rows.recode cimport Recode
from streameval.summaries cimport summary
from streameval.summaries.summary cimport Summary

@cython.locals(firsts=double[8], seconds=double[8])
cdef void deviations(double* x, Py_ssize_t at, double* w, Py_ssize_t start, Py_ssize_t n, double centre, double* out) noexcept

cdef void add_lighter(double* cells, Py_ssize_t at, double x) noexcept

@cython.no_gc
cdef class Moments(Summary):
    cdef public double weight[2]
    cdef public double mean[2]
    cdef public double squares[2]
    cdef bint of_truth, of_residual
    cdef double centre, offset, gap, pull, last_weight

    cdef void clear(self)
    cpdef double spread(self) noexcept
    cdef int fold(self, Block block, Py_ssize_t start, Py_ssize_t stop) except -1
    @cython.locals(weight=double, first=Py_ssize_t, at=Py_ssize_t, sums=double[2], sample=Py_ssize_t, rounds=int)
    @cython.final
    cdef void fold_piece(self, Block block, Py_ssize_t start, Py_ssize_t n) noexcept
    @cython.final
    cdef void absorb(self, double weight, double centre, double offset, double squares) noexcept
    @cython.locals(theirs=Moments)
    cpdef void merge(self, other, Recode recode)
    cdef void scale(self, double factor)
    cdef Py_ssize_t span(self) except -1
    cdef void store(self, double* cells, Py_ssize_t at) noexcept
    cdef void fetch(self, double* cells, Py_ssize_t at) noexcept
    @cython.locals(x=double, row=Py_ssize_t)
    cdef int scatter(self, Block block, Py_ssize_t start, Py_ssize_t n, double* cells, int64_t* rows) except -1
    cdef bint fits(self, double weight) except -1

@cython.no_gc
cdef class CoMoments(Summary):
    cdef readonly Moments y, p
    cdef public double products[2]

    cdef void clear(self)
    cdef int fold(self, Block block, Py_ssize_t start, Py_ssize_t stop) except -1
    cdef void _add(self, double within) noexcept
    @cython.locals(theirs=CoMoments)
    cpdef void merge(self, other, Recode recode)
    cdef void scale(self, double factor)
    cdef bint fits(self, double weight) except -1
    cdef Py_ssize_t span(self) except -1
    cdef void store(self, double* cells, Py_ssize_t at) noexcept
    cdef void fetch(self, double* cells, Py_ssize_t at) noexcept
