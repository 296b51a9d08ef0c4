cimport cython
cimport numpy as cnp
from libc.stdint cimport int64_t

from streameval cimport native
from streameval.summaries cimport summary

cdef int64_t END
cdef cnp.ndarray ONE
cdef object EMPTY, INT64

cdef int64_t half_span(int64_t low, int64_t high) noexcept
cdef int64_t position(int64_t low, int64_t high) noexcept

@cython.final
@cython.no_gc
cdef class Run:
    cdef cnp.ndarray key_array, weight_array
    cdef int64_t* keys
    cdef double* weights
    cdef Py_ssize_t stride, n, at, ahead

    @cython.locals(ascending=Py_ssize_t, n=Py_ssize_t)
    cdef int hold(self, cnp.ndarray keys, weights) except -1
    @cython.locals(scores=Py_ssize_t, i=Py_ssize_t)
    cdef bint has_more_scores_than(self, double most) noexcept
    cdef double total(self) noexcept

@cython.locals(copy=cnp.ndarray, i=Py_ssize_t)
cdef cnp.ndarray _copied(cnp.ndarray buffer, Py_ssize_t first, Py_ssize_t step, Py_ssize_t n, dtype)
cdef Run run_of(cnp.ndarray keys, weights, Py_ssize_t first, Py_ssize_t step, Py_ssize_t n)

@cython.final
@cython.no_gc
cdef class Bins:
    cdef cnp.ndarray edge_array, mass_array
    cdef int64_t* edges
    cdef double* mass
    cdef readonly Py_ssize_t size

    cdef void _hold(self, cnp.ndarray edges, cnp.ndarray mass)
    cdef int make_room(self, Py_ssize_t more) except -1
    cdef double weight(self) noexcept
    cdef Bins trimmed(self)
    cdef void push(self, int64_t low, int64_t high, double positive, double negative) noexcept
    cdef void push_joined(self, Bins bins, Py_ssize_t start, Py_ssize_t stop) noexcept
    @cython.locals(total=double[2])
    cpdef double total(self, Py_ssize_t side) noexcept
    cdef Bins scaled(self, double factor)
    cdef bint precedes(self, Py_ssize_t i, Bins other, Py_ssize_t j) noexcept
    @cython.locals(ordered=bint)
    cdef bint in_order(self) noexcept
    @cython.locals(i=Py_ssize_t)
    cpdef bint is_exact(self) noexcept

cdef Bins bins_from(cnp.ndarray edges, cnp.ndarray mass)
@cython.locals(i=Py_ssize_t, j=Py_ssize_t)
cpdef Bins united(Bins one, Bins other)

cdef Bins NO_BINS
