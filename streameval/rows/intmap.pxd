cimport cython
cimport numpy as cnp
from libc.stdint cimport int64_t, uint64_t

from streameval cimport native

cdef int64_t EMPTY
cdef uint64_t GOLDEN, MASK

@cython.final
cdef class IntMap:
    cdef cnp.ndarray array
    cdef int64_t* slots
    cdef Py_ssize_t size, last
    cdef int shift

    @cython.locals(slots=Py_ssize_t)
    cdef void _allocate(self, int bits)
    cdef void clear(self) noexcept
    @cython.locals(bits=uint64_t, slot=Py_ssize_t)
    cdef inline Py_ssize_t _slot(self, int64_t key) noexcept
    cdef int64_t get(self, int64_t key) noexcept
    cdef void put(self, int64_t key, int64_t value)
    cdef inline void reserve(self, Py_ssize_t size)
    cdef void _grow(self)
    @cython.locals(signs=int64_t)
    cdef bint translate(self, int64_t* keys, int64_t* out, Py_ssize_t n) noexcept
