cimport cython

from streameval cimport native
from streameval.intake cimport shapes, source as sources
from streameval.intake.source cimport Source
from streameval.rows.clock cimport Clock
from streameval.rows.context cimport Context

cdef void require_same_order(Source one, Source other)

@cython.final
@cython.no_gc
@cython.freelist(2)
cdef class Batch:
    cdef Context context
    cdef Source y, p, w, t, by
    cdef dict extras
    cdef list models
    cdef object rows, reduced
    cdef Py_ssize_t n, width
    cdef bint wide, dicts, blank, accepted, waits

    cdef int hold(self, Context context, Source y, Source p, Py_ssize_t n) except -1
    @cython.locals(y=Source, p=Source)
    cdef plan(self)
    cdef Source unpacked(self, Source p)
    cdef int pair_by_name(self) except -1
    @cython.locals(source=Source, first=Source, last=Source, given=list)
    cdef void line_up_columns(self)
    cdef void _order_columns(self, Source y, Source p)
    @cython.locals(source=Source)
    cdef Source beside(self, str name, data)
    cdef int attach_times(self, t, Clock clock) except -1
    @cython.locals(source=Source)
    cdef Source keys(self, by)
