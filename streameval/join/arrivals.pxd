cimport cython
cimport numpy as cnp
from libc.stdint cimport int64_t

from streameval cimport native
from streameval.join cimport halves as table, pairs
from streameval.join.checker cimport Checker
from streameval.join.halves cimport Halves
from streameval.rows cimport scalars
from streameval.rows.clock cimport Clock
from streameval.intake cimport batch as batches, shapes, source as sources
from streameval.intake.batch cimport Batch
from streameval.intake.source cimport Source
from streameval.rows.block cimport Column

cdef double FIRST_DATE, LAST_DATE

@cython.final
cdef class Arrivals:
    cdef Halves halves
    cdef Checker checker
    cdef Clock clock
    cdef int side
    cdef double wall, horizon, now, first, heaviest
    cdef Py_ssize_t skipped
    cdef bint skips, undated, drafted, kept

    cdef void begin(self, Halves halves, Checker checker, Clock clock, int side, double wall) noexcept
    cdef double _default_time(self) noexcept
    cdef inline _time_flaw(self, double t)
    @cython.locals(moment=double, prediction=Py_ssize_t)
    cdef bint stage_row(self, id, value, w, t, by) except -1
    @cython.locals(labels=bint)
    cdef void stage_batch(self, id, value, w, t, by, extras)
    @cython.locals(whole=bint, items=list, weight=double, tokens=Column, weights=Column, times=Column, numbers=Column)
    cdef void _append(self, Batch batch, rows)
    @cython.locals(keys=list, i=Py_ssize_t)
    cdef void _set_objects(self, Batch batch, rows)
    cdef void _reject(self, Py_ssize_t slot, Source source, flaw)
    cdef void _skip(self, cnp.ndarray slots, cnp.ndarray invalid) noexcept
    @cython.locals(slots=object, partners=object)
    cdef void pair(self, Py_ssize_t settled)
    cdef void _reject_early(self, cnp.ndarray predictions, slots, cnp.ndarray invalid)
    @cython.locals(reach=double, present=double, behind=bint)
    cdef double advance(self, double reached, bint stamped) noexcept
