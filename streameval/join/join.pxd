cimport cython
cimport numpy as cnp
from libc.stdint cimport int64_t

from streameval cimport native
from streameval.join cimport halves as table, pairs
from streameval.join.checker cimport Checker
from streameval.join.halves cimport Halves
from streameval.rows cimport scalars
from streameval.rows.clock cimport Clock
from streameval.core.state cimport State
from streameval.join cimport saved
from streameval.join.arrivals cimport Arrivals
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
    cdef Halves halves
    cdef Arrivals arrivals
    cdef Checker checker
    cdef State shown

    cdef Join _with(self, Halves halves)
    cdef Checker _new_checker(self, State state, Py_ssize_t stop)
    cdef Checker _ready_checker(self, State state)
    @cython.locals(join=Join)
    cdef int take(self, State state, int side, tuple arguments) except -1
    @cython.locals(join=Join)
    cpdef update(self, State state, tuple arguments)
    @cython.locals(join=Join)
    cdef State _with_more_room(self, State state, error)
    @cython.locals(join=Join)
    cdef void _update(self, State state, tuple arguments)
    @cython.locals(join=Join, wall=double, stamps=bint)
    cdef void _take(self, State state, int side, tuple arguments)
    cdef int _commit(self, State state, int side, bint stamped) except -1
    cdef void _require_room(self, State state, double now)
    @cython.locals(late=bint)
    cdef void _date_labels(self, double start) noexcept
    cpdef flush(self, State state)
    cdef void _count(self, State state, cnp.ndarray slots, bint for_good)
    cdef void _finish(self, cnp.ndarray predictions, cnp.ndarray labels, Py_ssize_t start, Py_ssize_t stop)
    cdef _in_order(self, slots)
    @cython.locals(now=double, shown=State)
    cdef void age(self, State state)
    cpdef State view(self, State state)
    cdef void _retire(self, State state, Py_ssize_t room)
    cdef void _tidy(self, State state)
    cpdef Join set_back(self, Recode recode, double latest)
    @cython.locals(join=Join, size=Py_ssize_t, side=int)
    cpdef Join merged(self, State state, list others)
    cdef void _meet(self, State state, Checker checker, Py_ssize_t settled)
    cpdef load(self, data, State state)
