cimport cython
from libc.stdint cimport int64_t

from streameval cimport native
from streameval.core cimport gpu
from streameval.core.ageing cimport Ageing
from streameval.core.formula cimport Formula
from streameval.intake cimport views
from streameval.intake.batch cimport Batch
from streameval.intake.reader cimport Reader
from streameval.rows cimport codec, context_codec, recode as recoding, scalars
from streameval.rows.block cimport Block
from streameval.rows.context cimport Context
from streameval.rows.recode cimport Recode
from streameval.summaries cimport bulk, bulk_groups
from streameval.summaries.summary cimport Summary, SummarySet

cdef object NDARRAY

cdef bint is_number(value) noexcept

@cython.final
cdef class State(Ageing):
    cdef public object queue
    cdef int64_t calls

    cdef void become(self, State other) noexcept
    cpdef void replace(self, State other)
    cdef Reader ready_reader(self)
    @cython.locals(alone=bint)
    cdef int take(self, y_true, y_pred, w, t, by, extras) except -1
    @cython.locals(unary=bint, numbers=bint)
    cdef inline bint _needs_no_lock(self, y_true, y_pred, w) noexcept
    cdef inline bint _read(self, y_true, y_pred, w) except -1
    @cython.locals(ordinary=bint, reader=Reader)
    cdef inline int _take_locked(self, y_true, y_pred, w, t, by, extras) except -1
    cdef inline int _commit_row(self, Reader reader) except -1
    cdef bint _count_only_row(self, y_true, y_pred) except -1
    @cython.locals(alone=bint)
    cdef void _take_batch(self, y_true, y_pred, w, t, by, extras)
    cdef bint _count_arrays(self, y_true, y_pred) except -1
    cpdef count(self, y_true, y_pred, w, t, by, extras, wall=*, amend=*)
    cdef Batch open(self, y_true, y_pred, w, by, extras)
    @cython.locals(scratch=Summary, n=Py_ssize_t, crowded=bint)
    cdef int count_batch(self, Batch batch, amend=*) except -1
    @cython.locals(start=Py_ssize_t, stop=Py_ssize_t)
    cdef Summary _folded(self, Batch batch, Block block, Py_ssize_t step)
    @cython.locals(first=bint)
    cdef int _commit(self, Block block, Py_ssize_t n, Summary other, Recode recode, bint ours) except -1
    cdef void _catch_up(self)
    @cython.locals(source=State, current=State)
    cdef State _current(self)
    cdef read(self, Formula formula, now)
    cpdef Summary covered(self, now)
    cpdef State copy(self)
    cdef State _copy(self)
    cdef State without_join(self)
    cpdef State extract(self, schema, Summary template, list parts)
    @cython.locals(source=SummarySet, target=SummarySet, mine=object, theirs=object)
    cpdef State select(self, schema, Summary template, tuple slots)
    @cython.locals(other=State, merged=State)
    cpdef bint merge(self, list others, bint are_copies) except -1
    cdef void _absorb(self, State other)
    @cython.locals(state=State)
    cpdef dict dump(self)
