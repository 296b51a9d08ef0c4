cimport cython

from streameval.rows cimport scalars
from streameval.rows.codebook cimport Codebook
from streameval.rows.intmap cimport IntMap

cdef class Keys(Codebook):
    cdef Py_ssize_t limit
    cdef list categories
    cdef IntMap places

    cdef IntMap by_place(self, list categories)
    @cython.locals(small=Py_ssize_t)
    @cython.final
    cdef Py_ssize_t find_single(self, value) except -2
    cdef bint is_crowded(self) noexcept
    cdef int require_room(self) except -1
    cdef normal(self, value)
    cdef flaw(self, label)
    cdef Py_ssize_t room(self) except? -1
    cdef Py_ssize_t new_code(self, label) except -1
    cdef int forget_staged(self) except -1
