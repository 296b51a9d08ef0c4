cimport cython
cimport numpy as cnp
from libc.stdint cimport int64_t, uint64_t

from streameval cimport native

cdef int64_t EMPTY
cdef uint64_t MASK
cdef Py_ssize_t AHEAD
cdef cnp.ndarray NO_VALUES

cdef Py_ssize_t slots_for(Py_ssize_t keys) noexcept

@cython.final
@cython.no_gc
cdef class IntMap:
    cdef cnp.ndarray array, values
    cdef int64_t* slots
    cdef int64_t* direct
    cdef Py_ssize_t size, hashed, span, last
    cdef int bits

    cdef int _hold(self, cnp.ndarray values, cnp.ndarray array, int bits) except -1
    cdef void clear(self) noexcept
    cdef void _clear_slots(self) noexcept
    cdef IntMap copy(self)
    cdef inline Py_ssize_t _slot(self, int64_t key) noexcept
    cdef int64_t get(self, int64_t key) noexcept
    cdef int put(self, int64_t key, int64_t value) except -1
    @cython.locals(new=bint)
    cdef inline bint _write(self, int64_t key, int64_t value) noexcept
    cdef void remove(self, int64_t key) noexcept
    @cython.locals(span=Py_ssize_t, moved=Py_ssize_t)
    cdef int reserve(self, Py_ssize_t size) except -1
    @cython.locals(bits=int, places=Py_ssize_t, values=cnp.ndarray)
    cdef int _resize(self, Py_ssize_t span, Py_ssize_t hashed) except -1
    @cython.locals(span=Py_ssize_t, moved=Py_ssize_t)
    cdef (Py_ssize_t, Py_ssize_t) _widest(self) noexcept
    @cython.locals(n=Py_ssize_t, i=Py_ssize_t, highest=object)
    cpdef void put_all(self, cnp.ndarray keys, cnp.ndarray values)
    cdef bint translate(self, int64_t* keys, int64_t* out, Py_ssize_t n) noexcept
    @cython.locals(signs=int64_t, value=int64_t, span=uint64_t, own=uint64_t, ahead=Py_ssize_t, slot=Py_ssize_t)
    cdef bint translate_from(self, int64_t first, int64_t* keys, int64_t* out, Py_ssize_t n) noexcept
