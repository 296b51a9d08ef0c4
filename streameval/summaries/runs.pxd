cimport cython
cimport numpy as cnp
from libc.stdint cimport int64_t

from streameval cimport intrinsics, native
from streameval.kernels cimport scatter, sums
from streameval.summaries cimport bulk, moments, summary
from streameval.summaries.summary cimport Summary

ctypedef int64_t* p_int64

cdef Py_ssize_t PIECE

@cython.no_gc
cdef class Runs(Summary):
    cdef cnp.ndarray made, lengths, totals, recipe, codes, places
    cdef bint weighted

    cdef void clear(self)
    @cython.locals(places=p_int64, left=Py_ssize_t, run=Py_ssize_t, stop=Py_ssize_t, n=Py_ssize_t)
    cdef void add_to(self, double* cells, Py_ssize_t stride, Summary first) noexcept
    @cython.locals(lengths=p_int64, recipe=p_int64, runs=cython.p_double, terms=double[128], own=cython.p_double, values=cython.p_double, run=cython.p_double, size=Py_ssize_t, uneven=bint, i=Py_ssize_t)
    cdef void _add(self, Py_ssize_t start, Py_ssize_t n, double* cells, int64_t* places, Summary part) noexcept
    @cython.final
    @cython.locals(weight=double, centre=double, offset=double, spread=double, mean=cython.p_double, squares=cython.p_double)
    cdef inline void _add_moments(self, double* cells, double* run, int64_t length) noexcept
