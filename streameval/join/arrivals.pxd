cimport cython
cimport numpy as cnp
from libc.stdint cimport int64_t

from streameval cimport native
from streameval.intake cimport batch as batches, shapes, source as sources
from streameval.intake.batch cimport Batch
from streameval.intake.source cimport Source
from streameval.join cimport _row, columns as gathering, ids as naming, table as tables
from streameval.join.checker cimport Checker
from streameval.join.columns cimport Columns
from streameval.join.inbox cimport Inbox
from streameval.join.matching cimport Matcher
from streameval.join.table cimport Table
from streameval.rows cimport scalars
from streameval.rows.block cimport Column
from streameval.rows.clock cimport Clock

cdef double FIRST_DATE, LAST_DATE

@cython.final
cdef class Incoming:
    cdef Columns columns
    cdef Column ids, times, out
    cdef list names, late

@cython.final
cdef class Arrivals:
    cdef Matcher matcher
    cdef Checker checker
    cdef Clock clock
    cdef int side
    cdef double wall, now, start, reached, first, heaviest
    cdef Py_ssize_t skipped
    cdef bint skips, drafted, stamped, kept, is_forecast

    cdef void begin(self, Matcher matcher, Checker checker, Clock clock, int side, double wall, double reached) noexcept
    cdef inline void _rewind(self) noexcept
    cdef inline double _stamp(self) noexcept
    cdef inline _time_flaw(self, double t)
    @cython.locals(reach=double, present=double)
    cdef inline bint _advance(self, double t) noexcept
    cdef inline _meet(self, Py_ssize_t slot)
    @cython.locals(moment=double, cell=int64_t, flags=int, key=object)
    cdef bint read_row(self, Inbox inbox, id, value, w, t, by) except -1
    @cython.locals(hopeful=bint)
    cdef bint suits_any_partner(self) noexcept
    cdef bint stage_row(self, Inbox inbox) except -1
    @cython.locals(labels=bint)
    cdef void stage_batch(self, id, value, w, t, by, extras)
    cdef void _reject(self, Incoming incoming, Py_ssize_t row, Source source, flaw)
    cdef void _read_weights(self, Batch batch, Incoming incoming)
    @cython.locals(names=list, digits=int)
    cdef void _read_ids(self, Source ids, Incoming incoming)
    cdef void _read_times(self, Source source, Incoming incoming)
    @cython.locals(keys=list)
    cdef void _read_objects(self, Batch batch, Columns columns)
    cdef void _check(self, Incoming incoming)
    @cython.locals(row=Py_ssize_t)
    cdef bint _skip(self, Incoming incoming, rows, invalid) except -1
    cdef void stage(self, Incoming incoming)
    @cython.locals(listed=list, plain=bint, late=bint)
    cdef bint _stage_all(self, Incoming incoming, int64_t* meeting) except -1
    cdef int _place(self, Table table, Py_ssize_t slot, Columns columns, Py_ssize_t row, bint late) except -1
    cdef void _reject_early(self, Incoming incoming, Py_ssize_t row, double t, flaw)

cdef Incoming waiting_in(Table table, int side, schema)
