cimport cython
cimport numpy as cnp
from libc.stdint cimport int64_t

from streameval cimport native
from streameval.rows cimport intmap, scalars
from streameval.rows.intmap cimport IntMap

@cython.locals(whole=Py_ssize_t)
cdef Py_ssize_t whole_number(value) except -2
cdef object LOWEST, HIGHEST
cdef cnp.ndarray NO_NUMBERS
cdef int64_t as_int64(value) except? -1
@cython.locals(i=Py_ssize_t)
cdef bint ascends(cnp.ndarray numbers) noexcept

cdef class Codebook:
    cdef list listed
    cdef dict unlisted, codes, staged_codes
    cdef readonly Py_ssize_t count
    cdef Py_ssize_t staged_count, identity, staged_identity
    cdef Py_ssize_t small_codes[16]
    cdef object allowed, sorted_codes
    cdef IntMap by_value, by_bits, wholes
    cdef cnp.ndarray numbers

    @cython.locals(place=Py_ssize_t)
    cdef list _list(self)
    @cython.final
    cdef inline int64_t _number(self, Py_ssize_t code) noexcept
    cpdef label(self, Py_ssize_t place)
    @cython.final
    cdef Py_ssize_t size(self) except -1
    cdef normal(self, value)
    cdef flaw(self, label)
    cdef Py_ssize_t room(self) except? -1
    cdef Py_ssize_t new_code(self, label) except -1
    cpdef Py_ssize_t find(self, value) except -2
    @cython.locals(whole=Py_ssize_t)
    @cython.final
    cdef Py_ssize_t _find(self, value) except -2
    @cython.locals(small=Py_ssize_t)
    @cython.final
    cdef Py_ssize_t find_plain(self, value) except -2
    @cython.locals(whole=Py_ssize_t)
    @cython.final
    cdef Py_ssize_t look_up(self, value) except -2
    cpdef Py_ssize_t admit(self, value) except -1
    @cython.locals(in_place=bint)
    cpdef cnp.ndarray admit_all(self, list labels)
    cdef Py_ssize_t stage(self, label) except -1
    @cython.final
    cdef Py_ssize_t stage_object(self, label, Py_ssize_t code) except -1
    @cython.final
    cdef Py_ssize_t admit_whole(self, int64_t whole) except -1
    @cython.final
    cdef Py_ssize_t _stage_whole(self, int64_t whole) except -1
    @cython.locals(first=Py_ssize_t, stop=Py_ssize_t)
    cdef void stage_wholes(self, wholes)
    cdef int _make_room(self, Py_ssize_t size) except -1
    @cython.final
    cdef void count_to(self, Py_ssize_t size) noexcept
    @cython.locals(small=Py_ssize_t)
    @cython.final
    cdef void commit(self)
    @cython.final
    cdef int discard(self) except -1
    cdef int forget_staged(self) except -1
    @cython.locals(place=Py_ssize_t)
    cdef int _unlearn(self, Codebook book) except -1
    cdef void adopt(self, Codebook other)
    cpdef cnp.ndarray order(self)
    cpdef cnp.ndarray in_order(self, cnp.ndarray codes)
    cpdef cnp.ndarray integers(self, cnp.ndarray codes)
    cdef cnp.ndarray _sorted(self, cnp.ndarray codes)
