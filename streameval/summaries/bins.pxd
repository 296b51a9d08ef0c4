cimport cython
cimport numpy as cnp
from libc.stdint cimport int64_t

from streameval cimport native
from streameval.summaries cimport summary

cdef int64_t END
cdef cnp.ndarray ONE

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
    cdef void sort(self, cnp.ndarray keys, weights)
    cdef double total(self) noexcept
    cdef inline int64_t key_after(self, Py_ssize_t rows) noexcept
    cdef double peek(self, int64_t high) noexcept

@cython.final
@cython.no_gc
cdef class Bins:
    cdef cnp.ndarray edge_array, mass_array
    cdef int64_t* edges
    cdef double* mass
    cdef readonly Py_ssize_t size

    cdef void _hold(self, cnp.ndarray edges, cnp.ndarray mass)
    cdef Bins trimmed(self)
    cdef void push(self, int64_t low, int64_t high, double positive, double negative) noexcept
    cdef void push_joined(self, Bins bins, Py_ssize_t start, Py_ssize_t stop) noexcept
    @cython.locals(side=Py_ssize_t, tied=Py_ssize_t, key=int64_t, last=int64_t)
    cdef double push_rows(self, Run positives, Run negatives, int64_t edge) noexcept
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

@cython.final
cdef class Compaction:
    cdef double max_bins, total, share, top_share, floor
    cdef Py_ssize_t rare
    cdef bint has_joined
    cdef cnp.ndarray above_array
    cdef double* above

    cdef double limit(self, double above) noexcept
    cdef void _find_rare(self, Bins bins, Py_ssize_t positives, Py_ssize_t negatives) noexcept
    @cython.locals(key=int64_t, stop=int64_t, high=int64_t, rows=Py_ssize_t, joins=bint, taken=double)
    cdef double _push_rows(self, Bins out, Run positives, Run negatives, int64_t edge, double above) noexcept
    @cython.locals(alone=bint, fits=bint)
    cdef Bins with_rows(self, Bins bins, Run positives, Run negatives)
    cdef Bins fitted(self, Bins bins)
    cdef inline bint _keeps(self, Bins bins, Py_ssize_t i) noexcept
    @cython.locals(low=int64_t, high=int64_t, place=int64_t, positive=double, negative=double)
    cdef void _join(self, Bins bins, Bins out, Py_ssize_t start, Py_ssize_t stop) noexcept
    @cython.locals(upper=Py_ssize_t)
    cdef void _walk(self, Bins bins, Bins out, Py_ssize_t start, Py_ssize_t stop, double above) noexcept
