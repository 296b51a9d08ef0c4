cimport cython
cimport numpy as cnp
from libc.stdint cimport int64_t, uint64_t

from streameval cimport native
from streameval.intake cimport _memory
from streameval.rows cimport intmap

cdef Py_ssize_t INLINE
cdef uint64_t MASK, ODD, OTHER_ODD, SEED, NO_TEXT

@cython.locals(bits=uint64_t)
cdef inline uint64_t mixed(uint64_t head, uint64_t tail) noexcept
@cython.locals(first=uint64_t, tail=uint64_t, i=Py_ssize_t)
cdef inline (uint64_t, uint64_t) _words_of(size_t address, Py_ssize_t size) noexcept

@cython.final
cdef class TextCodes:
    cdef readonly list texts
    cdef list encoded
    cdef cnp.ndarray words, slots, buffers
    cdef int shift
    cdef size_t validity, items
    cdef Py_ssize_t step, last

    @cython.locals(codes=cnp.ndarray, done=Py_ssize_t, length=Py_ssize_t, offset=Py_ssize_t, start=Py_ssize_t)
    cpdef encode(self, column)
    cdef int _make_slots(self, Py_ssize_t bits) except -1
    @cython.locals(slot=Py_ssize_t)
    cdef void _enter(self, Py_ssize_t code) noexcept
    @cython.locals(row=Py_ssize_t, are_views=bint, alike=bint, address=size_t, size=Py_ssize_t, head=uint64_t, tail=uint64_t, slot=Py_ssize_t, code=int64_t)
    cdef Py_ssize_t _look_up(self, Py_ssize_t start, Py_ssize_t n, int64_t* codes) except -1
    @cython.locals(at=size_t)
    cdef inline (size_t, Py_ssize_t) _locate(self, Py_ssize_t row) noexcept
    @cython.locals(address=size_t, size=Py_ssize_t, encoded=bytes, code=Py_ssize_t)
    cdef int64_t _add(self, Py_ssize_t row, uint64_t head, uint64_t tail) except -1
