cimport cython
cimport numpy as cnp
from libc.stdint cimport int64_t

from streameval cimport native
from streameval.core.state cimport State
from streameval.join cimport _row, columns as gathering, matching, table as tables
from streameval.join.checker cimport Checker
from streameval.join.inbox cimport Inbox
from streameval.join.matching cimport Matcher
from streameval.join.table cimport Table

cdef class Waiting:
    cdef double ttl
    cdef object default
    cdef Py_ssize_t limit, tidy_at
    cdef double reached[2]
    cdef int64_t dropped[3]
    cdef int64_t duplicates
    cdef tuple key_names
    cdef Table table
    cdef Matcher matcher
    cdef Inbox inbox
    cdef Checker checker
    cdef State shown

    cdef void _hold(self, Matcher matcher) noexcept
    cdef Matcher _copied(self)
    cdef Checker _new_checker(self, State state)
    cdef Checker _ready_checker(self, State state)
    @cython.final
    cdef inline void _commit_staged(self) noexcept
    cdef int _empty_inbox(self) except -1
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
