cimport cython
cimport numpy as cnp
from libc.stdint cimport int64_t, uint64_t

from streameval cimport native

cdef uint64_t GOLDEN, MASK

@cython.final
cdef class Index:
    cdef cnp.ndarray array
    cdef int64_t* cells
    cdef Py_ssize_t size, last
    cdef int bits

    cdef void _hold(self, cnp.ndarray array, int bits)
    @cython.locals(bits=int, places=Py_ssize_t)
    cdef void reserve(self, Py_ssize_t n)
    @cython.locals(bits=uint64_t, place=Py_ssize_t)
    cdef Py_ssize_t home(self, int64_t id) noexcept
    cdef void prefetch(self, int64_t id) noexcept
    cdef Py_ssize_t find(self, int64_t id, Py_ssize_t place) noexcept
    cdef bint is_empty(self, Py_ssize_t place) noexcept
    cdef int64_t head(self, Py_ssize_t place, int side) noexcept
    cdef void set_head(self, Py_ssize_t place, int64_t id, int side, int64_t slot) noexcept
