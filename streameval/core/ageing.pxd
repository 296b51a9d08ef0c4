cimport cython

from streameval.core.lock cimport Lock
from streameval.intake.reader cimport Reader
from streameval.rows.block cimport Block
from streameval.rows.context cimport Context
from streameval.rows.recode cimport Recode
from streameval.summaries.summary cimport Summary

cdef class Ageing(Lock):
    cdef readonly object schema
    cdef readonly Summary template, summary
    cdef readonly Context context
    cdef Reader reader
    cdef public object join
    cdef Py_ssize_t swept
    cdef double swept_to

    cdef int _start(self, schema, Summary template) except -1
    cpdef double now(self, now) except? -1
    cdef bint may_have_aged(self, Context context) except -1
    cdef void _require_room(self, Block block, Py_ssize_t n, Summary scratch)
    @cython.locals(wall=double)
    cdef void tidy(self, bint stamping, double memory)
    cdef void drop_old_groups(self)
    cdef void _set_back(self, double wall)
    @cython.locals(summary=Summary, context=Context)
    cdef void sweep(self)
