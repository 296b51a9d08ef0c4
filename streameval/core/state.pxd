cimport cython
from libc.stdint cimport int64_t

from streameval cimport native
from streameval.rows cimport context as contexts
from streameval.rows cimport scalars
from streameval.intake.batch cimport Batch
from streameval.rows.block cimport Block
from streameval.rows.context cimport Context
from streameval.intake.reader cimport Reader
from streameval.core.formula cimport Formula
from streameval.summaries.summary cimport SummarySet, Summary

cdef object NDARRAY

cdef bint may_be_on_gpu(data) except -1

@cython.final
cdef class State:
    cdef readonly object schema
    cdef readonly Summary template, summary
    cdef readonly Context context
    cdef Reader reader
    cdef public object queue, join
    cdef unsigned long owner
    cdef Py_ssize_t starving, swept
    cdef int64_t calls

    cdef void _hold(self, Context context, Summary summary)
    cpdef void become(self, State other)
    cpdef void acquire(self)
    @cython.locals(tries=Py_ssize_t)
    cdef void _wait(self, unsigned long me)
    cpdef void release(self) noexcept
    cdef void catch_up(self)
    @cython.locals(single=bint)
    cdef int take(self, y_true, y_pred, w, t, by) except -1
    cdef void _take_batch(self, y_true, y_pred, w, t, by)
    cpdef count(self, y_true, y_pred, w, t, by, wall=*)
    cdef bint _makes_room(self, y_true, y_pred, w, t, by) except -1
    cdef void _count_past_limit(self, y_true, y_pred, w, t, by)
    @cython.locals(block=Block, scratch=Summary, n=Py_ssize_t, was_empty=bint)
    cdef void _count(self, y_true, y_pred, w, t, by)
    @cython.locals(start=Py_ssize_t)
    cdef Summary _folded(self, Batch batch, Block block, Py_ssize_t step)
    cpdef double now(self, now) except? -1
    cdef read(self, Formula formula, now)
    cpdef Summary covered(self, now)
    cdef bint sweep(self) except -1
    cpdef State copy(self)
    cpdef State extract(self, schema, Summary template, list parts)
    @cython.locals(source=SummarySet, target=SummarySet, mine=object, summaries=object)
    cpdef State select(self, schema, Summary template, tuple slots)
    cpdef bint absorb_directly(self, State other) except -1
    @cython.locals(other=State)
    cpdef void absorb(self, list others)
