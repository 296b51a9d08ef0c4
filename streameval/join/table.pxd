cimport cython
cimport numpy as cnp
from libc.stdint cimport int64_t

from streameval cimport native
from streameval.join cimport _row
from streameval.join.index cimport Index

cdef double NEVER, INF

@cython.final
cdef class Table:
    cdef double ttl, aged_to, soonest, oldest, furthest
    cdef bint holds, has_vectors
    cdef int forms
    cdef Py_ssize_t size, end, capacity, gone
    cdef Py_ssize_t open[2]
    cdef Py_ssize_t overdue[2]
    cdef list objects
    cdef cnp.ndarray array, pages, weights
    cdef int64_t* i64
    cdef double* f64
    cdef Index index

    cdef void grow(self, Py_ssize_t capacity)
    cdef inline int flags(self, Py_ssize_t slot) noexcept
    cdef inline void mark(self, Py_ssize_t slot, int64_t flags) noexcept
    cdef inline void unmark(self, Py_ssize_t slot, int64_t flags) noexcept
    cdef inline int side(self, Py_ssize_t slot) noexcept
    cdef inline double time(self, Py_ssize_t slot) noexcept
    @cython.locals(objects=list)
    cdef int put(self, int which, Py_ssize_t slot, item) except -1
    @cython.locals(objects=list)
    cdef get(self, int which, Py_ssize_t slot)
    cdef int set_value(self, Py_ssize_t slot, int side, value) except -1
    cdef value_of(self, Py_ssize_t slot, int side)
    cdef int set_weight(self, Py_ssize_t slot, double weight) except -1
    cdef void expect(self, Py_ssize_t slot, double t) noexcept
    cdef void close(self, Py_ssize_t slot) noexcept
    @cython.locals(which=int)
    cdef void finish(self, cnp.ndarray slots, int flags)
    cdef Py_ssize_t pending(self) noexcept
    @cython.locals(page=Py_ssize_t, slot=Py_ssize_t, is_due=bint)
    cdef list due(self, double now, bint mark)
    @cython.locals(n=Py_ssize_t)
    cdef where(self, int mask, int wanted)
    cdef cells(self, int cell, cnp.ndarray slots)
    cdef list listed(self, int which, cnp.ndarray slots)
    cdef values(self, int side, cnp.ndarray slots)
    @cython.locals(cell=int, which=int, flags=int, slot=Py_ssize_t)
    cdef void copy_from(self, Table other, cnp.ndarray slots)
    cdef bint has_waste(self, double latest, Py_ssize_t most) noexcept
    @cython.locals(n=Py_ssize_t, recent=bint, at=Py_ssize_t)
    cdef worth_keeping(self, double latest_prediction, double latest_label, Py_ssize_t most)
