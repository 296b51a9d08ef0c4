cimport cython
cimport numpy as cnp
from libc.stdint cimport int64_t

from streameval cimport native
from streameval.join cimport index as indexing
from streameval.join.index cimport Index

cdef double NEVER, INF
cdef int PREDICTION, LABEL, ID, TIME, VALUE, WEIGHT, PARTNER, FLAGS, CELLS
cdef int IS_LABEL, OPEN, READY, LATE, OVERDUE, GONE, ID_OBJECT, VALUE_OBJECT, FLAG_BITS
cdef int IDS, VALUES, KEYS, EXTRAS, PAGE_BITS, REPEAT, SLOTS

@cython.final
cdef class Halves:
    cdef readonly double ttl
    cdef readonly bint holds
    cdef readonly Py_ssize_t size, end
    cdef Py_ssize_t linked, capacity, ready, first_ready, repeats, gone
    cdef Py_ssize_t open[2]
    cdef Py_ssize_t overdue[2]
    cdef double aged_to, soonest, oldest
    cdef list objects
    cdef cnp.ndarray array, pages
    cdef int64_t* i64
    cdef double* f64
    cdef Index index

    cdef void _grow(self, Py_ssize_t capacity)
    cdef inline int flags(self, Py_ssize_t slot) noexcept
    cdef inline void mark(self, Py_ssize_t slot, int64_t flags) noexcept
    cdef inline void unmark(self, Py_ssize_t slot, int64_t flags) noexcept
    cdef inline double time(self, Py_ssize_t slot) noexcept
    cdef inline Py_ssize_t partner(self, Py_ssize_t slot) noexcept
    @cython.locals(objects=list)
    cdef int put(self, int which, Py_ssize_t slot, item) except -1
    @cython.locals(objects=list)
    cdef get(self, int which, Py_ssize_t slot)
    cdef int begin(self, Py_ssize_t n) except -1
    cdef Py_ssize_t append(self, int side, int64_t id, double t, double value, double weight) noexcept
    cdef int set_id(self, Py_ssize_t slot, id) except -1
    cdef int set_value(self, Py_ssize_t slot, value) except -1
    cdef id_of(self, Py_ssize_t slot)
    cdef value_of(self, Py_ssize_t slot)
    cdef inline int64_t _tag(self, Py_ssize_t slot) noexcept
    @cython.locals(other=Py_ssize_t, place=Py_ssize_t)
    cdef inline Py_ssize_t _place_of(self, Py_ssize_t slot) except -1
    cdef inline void _set_newest(self, Py_ssize_t place, int64_t tag, int64_t slot) noexcept
    cdef inline void prefetch(self, Py_ssize_t slot) noexcept
    @cython.locals(other=Py_ssize_t)
    cdef inline void _prefetch_partner(self, Py_ssize_t slot) noexcept
    cdef inline Py_ssize_t _opposite(self, Py_ssize_t slot) noexcept
    cdef bint has_waste(self, double latest, Py_ssize_t most) noexcept
    cdef inline Py_ssize_t _previous(self, Py_ssize_t slot) noexcept
    @cython.locals(pairs=Py_ssize_t, same=int64_t, other=int64_t, earlier=int64_t)
    cdef Py_ssize_t link(self, Py_ssize_t settled, bint undated, double horizon) except -1
    cdef inline bint is_repeat(self, Py_ssize_t slot) noexcept
    @cython.locals(steps=Py_ssize_t)
    cdef bint _repeats(self, Py_ssize_t slot, Py_ssize_t other) noexcept
    cdef inline bint _is_near(self, double one, double other) noexcept
    @cython.locals(steps=Py_ssize_t, best=Py_ssize_t, early=Py_ssize_t, timeless=bint)
    cdef bint _pair(self, Py_ssize_t slot, Py_ssize_t other, bint undated, double horizon) noexcept
    cdef int unlink(self) except -1
    cdef bint _was_paired(self, Py_ssize_t slot) noexcept
    cdef inline bint _closes(self, Py_ssize_t slot) noexcept
    @cython.locals(overdue=bint)
    cdef bint commit(self) noexcept
    cdef inline void _expect(self, Py_ssize_t slot) noexcept
    cdef void _join(self, Py_ssize_t slot, Py_ssize_t partner) noexcept
    cdef void close(self, Py_ssize_t slot) noexcept
    @cython.locals(which=int)
    cdef int finish(self, Py_ssize_t slot) except -1
    cdef Py_ssize_t pending(self) noexcept
    @cython.locals(count=Py_ssize_t)
    cdef Py_ssize_t pending_after(self, double now) except -1
    @cython.locals(page=Py_ssize_t, slot=Py_ssize_t)
    cdef list due(self, double now, bint mark)
    @cython.locals(n=Py_ssize_t)
    cdef cnp.ndarray where(self, Py_ssize_t start, Py_ssize_t stop, int mask, int wanted)
    cdef cnp.ndarray partners(self, cnp.ndarray slots)
    cdef cnp.ndarray cells(self, int cell, cnp.ndarray slots)
    @cython.locals(cell=int, which=int)
    cdef void copy_from(self, Halves other, cnp.ndarray slots)
    cdef Halves selected(self, cnp.ndarray slots, Py_ssize_t capacity)
    cdef Halves copy(self)
    @cython.locals(n=Py_ssize_t, needed=bint, recent=bint)
    cdef cnp.ndarray worth_keeping(self, double latest_prediction, double latest_label, Py_ssize_t most)
