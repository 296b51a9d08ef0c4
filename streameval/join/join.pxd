cimport cython
cimport numpy as cnp
from libc.stdint cimport int64_t

from streameval cimport native
from streameval.join cimport _row, arrivals as arriving, columns as gathering, matching, table as tables
from streameval.join.matching cimport Matcher
from streameval.join.checker cimport Checker
from streameval.join.table cimport Table
from streameval.rows cimport scalars
from streameval.rows.clock cimport Clock
from streameval.core.state cimport State
from streameval.join cimport saved
from streameval.join.arrivals cimport Arrivals, Incoming
from streameval.rows.recode cimport Recode

cdef Py_ssize_t FLUSH_AT

@cython.final
cdef class Join:
    cdef double ttl
    cdef object default
    cdef Py_ssize_t limit, tidy_at
    cdef double reached[2]
    cdef int64_t dropped[3]
    cdef int64_t duplicates
    cdef tuple key_names
    cdef Table table
    cdef Matcher matcher
    cdef Arrivals arrivals
    cdef Checker checker
    cdef State shown

    cdef void _hold(self, Matcher matcher) noexcept
    cdef Join _with(self, Matcher matcher)
    cdef Matcher _copied(self)
    cdef Checker _new_checker(self, State state)
    cdef Checker _ready_checker(self, State state)
    @cython.locals(join=Join)
    cdef int take(self, State state, int side, id, value, w, t, by, extras) except -1
    @cython.locals(join=Join)
    cpdef update(self, State state, tuple arguments)
    @cython.locals(join=Join)
    cdef State _with_more_room(self, State state, error)
    @cython.locals(join=Join)
    cdef void _update(self, State state, tuple arguments)
    @cython.locals(join=Join, wall=double)
    cdef int _take(self, State state, int side, id, value, w, t, by, extras) except -1
    @cython.locals(stamps=bint)
    cdef int _take_at(self, State state, double wall, int side, id, value, w, t, by, extras) except -1
    cdef int _commit(self, State state, int side) except -1
    cdef void _require_room(self, State state, double now)
    @cython.locals(overdue=bint)
    cdef void _date_labels(self, double start) noexcept
    cpdef flush(self, State state)
    @cython.locals(usual=bint)
    cdef void _count(self, State state, cnp.ndarray slots, int wanted, bint for_good)
    cdef void _count_overdue(self, State state, slots, bint for_good)
    cdef double _now(self, State state) except? -1
    cdef void age(self, State state)
    @cython.locals(shown=State)
    cdef void _mark_overdue(self, State state)
    cdef void _expire(self, cnp.ndarray slots, int side)
    cpdef State view(self, State state)
    cdef void _retire(self, State state, Py_ssize_t room)
    cdef void _tidy(self, State state)
    @cython.locals(cell=Py_ssize_t)
    cpdef Join set_back(self, Recode recode, double latest)
    @cython.locals(join=Join, size=Py_ssize_t, side=int)
    cpdef Join merged(self, State state, list others)
    cdef void _meet(self, State state, Checker checker, Incoming incoming, int side)
    cpdef load(self, data, State state)
