cimport cython

from streameval.core.state cimport State
from streameval.join cimport _row, arrivals as arriving, matching, saved, table as tables
from streameval.join.arrivals cimport Arrivals, Incoming
from streameval.join.checker cimport Checker
from streameval.join.matching cimport Matcher
from streameval.join.table cimport Table
from streameval.join.waiting cimport Waiting
from streameval.rows.clock cimport Clock
from streameval.rows.recode cimport Recode

cdef Py_ssize_t FLUSH_AT

@cython.final
cdef class Join(Waiting):
    cdef Arrivals arrivals

    cdef Join _with(self, Matcher matcher)
    cpdef Join copy(self)
    @cython.locals(join=Join)
    cdef int take(self, State state, int side, id, value, w, t, by, extras) except -1
    @cython.locals(join=Join)
    cpdef update(self, State state, tuple arguments)
    @cython.locals(join=Join)
    cdef State _with_more_room(self, State state, error)
    @cython.locals(join=Join)
    cdef void _update(self, State state, tuple arguments)
    @cython.locals(join=Join, wall=double)
    cdef inline int _take(self, State state, int side, id, value, w, t, by, extras) except -1
    @cython.locals(stamps=bint, is_row=bint)
    cdef inline int _take_at(self, State state, double wall, int side, id, value, w, t, by, extras) except -1
    @cython.locals(halves=Py_ssize_t, fits=bint)
    cdef inline bint _inbox_has_room(self) noexcept
    cdef inline void _advance(self, Clock clock, int side) noexcept
    cdef int _commit(self, State state, int side) except -1
    cdef void _require_room(self, State state, double now)
    @cython.locals(overdue=bint)
    cdef void _date_labels(self, double start) noexcept
    cpdef dict counts(self, State state)
    @cython.locals(cell=Py_ssize_t)
    cpdef Join set_back(self, Recode recode, double latest)
    @cython.locals(join=Join, size=Py_ssize_t, side=int)
    cpdef Join merged(self, State state, list others)
    cdef void _meet(self, State state, Checker checker, Incoming incoming, int side)
    cpdef load(self, data, State state)
