cimport cython
cimport numpy as cnp
from libc.stdint cimport int64_t

from streameval.rows cimport scalars
from streameval.rows.block cimport Column
from streameval.rows.intmap cimport IntMap
from streameval.intake.mask cimport RowMask
from streameval.intake.source cimport Source

@cython.locals(small=int)
cdef int small_number(value) except -2
cdef class Codebook:
    cdef readonly list labels
    cdef readonly dict codes
    cdef Py_ssize_t identity
    cdef bint fills_gaps
    cdef Py_ssize_t small_codes[16]
    cdef object allowed, sorted_codes
    cdef IntMap by_value, by_bits

    cdef normal(self, value)
    cdef str flaw(self, label)
    cdef Py_ssize_t new_code(self, label) except -1
    cdef Py_ssize_t find(self, value) except -2
    @cython.locals(small=int)
    cdef Py_ssize_t find_plain(self, value) except -2
    cpdef Py_ssize_t admit(self, value) except -1
    cdef Py_ssize_t _add(self, label) except -1
    @cython.locals(small=Py_ssize_t)
    cdef void count_to(self, Py_ssize_t size)
    cdef void _note_small(self, label, Py_ssize_t code)
    cdef void truncate(self, Py_ssize_t size)
    cdef void adopt(self, Codebook other)
    cpdef cnp.ndarray order(self)
    cdef IntMap _memo(self, Source source)
    @cython.locals(signs=int64_t)
    cdef bint look_up(self, Source source, Py_ssize_t start, Column column, Py_ssize_t n) except -1
    @cython.locals(signs=int64_t, last=int64_t)
    cdef bint are_codes(self, int64_t* values, int64_t* others, Py_ssize_t n) noexcept
    @cython.locals(harmless=IntMap, own=bint, tried=Py_ssize_t, items=list)
    cdef void resolve(self, Source source, Py_ssize_t start, Column column, Column tokens, RowMask mask, bint add)
    cdef Py_ssize_t _consider(self, Source source, Py_ssize_t row, value, RowMask mask, Py_ssize_t i, bint add) except -2
    @cython.locals(highest=int64_t)
    cdef void _number_in_order(self, Source source, Py_ssize_t start, Column values, RowMask mask)

cdef class Sides(Codebook):
    cdef object pos_label

    cdef Py_ssize_t new_code(self, label) except -1
    cdef negative(self)
    cpdef list names(self)
    cdef Py_ssize_t _add(self, label) except -1
    cdef void _number_in_order(self, Source source, Py_ssize_t start, Column values, RowMask mask)

cdef class Keys(Codebook):
    cdef Py_ssize_t limit

    cdef normal(self, value)
    cdef str flaw(self, label)
    cdef Py_ssize_t new_code(self, label) except -1
