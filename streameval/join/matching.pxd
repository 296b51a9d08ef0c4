cimport cython
cimport numpy as cnp
from libc.stdint cimport int64_t

from streameval cimport native
from streameval.join cimport _row, ids, table as tables
from streameval.join.table cimport Table

cdef int REPEAT

@cython.final
cdef class Matcher:
    cdef Table table
    cdef cnp.ndarray met, ready
    cdef Py_ssize_t meetings, readies, repeats
    cdef int side
    cdef bint undated
    cdef double horizon

    cdef int begin(self, int side, Py_ssize_t n) except -1
    cdef void prefetch(self, int64_t id) noexcept
    @cython.locals(place=Py_ssize_t, slot=Py_ssize_t, tag=int64_t)
    cdef void prefetch_row(self, int64_t id) noexcept
    @cython.locals(place=Py_ssize_t, slot=Py_ssize_t, named=bint, tag=int64_t)
    cdef inline Py_ssize_t _place_of(self, int64_t id, name) except -1
    cdef inline int64_t _older(self, Py_ssize_t slot) noexcept
    @cython.locals(tag=int64_t)
    cdef inline void _point(self, Py_ssize_t place, Py_ssize_t newer, int64_t id, int64_t slot) noexcept
    @cython.locals(newer=Py_ssize_t, older=int64_t)
    cdef inline void _link(self, Py_ssize_t place, Py_ssize_t slot, double t, int64_t flags) noexcept
    @cython.locals(slot=Py_ssize_t, best=Py_ssize_t, early=Py_ssize_t, steps=Py_ssize_t, at=Py_ssize_t, flags=int64_t, mine=bint, near=bint)
    cdef Py_ssize_t stage(self, int64_t id, name, double t) except -2
    @cython.locals(tag=int64_t, place=Py_ssize_t, slot=Py_ssize_t, mine=int, alike=bint)
    cdef int _refuse_twins(self, int64_t id, name, Py_ssize_t own_place) except -1
    @cython.locals(slot=Py_ssize_t, newer=Py_ssize_t, older=Py_ssize_t)
    cdef void _take_back(self)
    cdef _name_of(self, Py_ssize_t slot)
    @cython.locals(overdue=bint, flipped=int64_t)
    cdef bint commit(self) noexcept
    @cython.locals(count=Py_ssize_t)
    cdef Py_ssize_t pending_after(self, double now) except -1
    cdef void adopt_rows(self)

@cython.locals(matcher=Matcher)
cdef Matcher holding(Table table, cnp.ndarray slots, Py_ssize_t capacity)
