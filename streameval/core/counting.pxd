cimport cython
from libc.stdint cimport int64_t

from streameval cimport native
from streameval.core cimport gpu
from streameval.core.ageing cimport Ageing
from streameval.intake cimport extras as keywords, views
from streameval.intake.batch cimport Batch
from streameval.intake.reader cimport Reader
from streameval.rows cimport recode as recoding, scalars
from streameval.rows.block cimport Block
from streameval.rows.context cimport Context
from streameval.rows.recode cimport Recode
from streameval.summaries cimport bulk, bulk_groups
from streameval.summaries.group_table cimport GroupTable
from streameval.summaries.summary cimport Summary, SummarySet

cdef object NDARRAY

cdef bint is_basic(value) noexcept

cdef class Counting(Ageing):
    cdef public object queue
    cdef int64_t calls

    @cython.final
    cdef Reader ready_reader(self)
    @cython.locals(quick=bint)
    @cython.final
    cdef int take(self, y_true, y_pred, w, t, by, extras) except -1
    @cython.final
    cdef inline bint _count_quickly(self, y_true, y_pred, w) except -1
    @cython.locals(code=int64_t)
    @cython.final
    cdef inline bint _read_key(self, by) except -1
    @cython.locals(table=GroupTable)
    @cython.final
    cdef inline bint _has_cells(self) except -1
    @cython.locals(unary=bint, basic=bint)
    @cython.final
    cdef inline bint _is_quick(self, y_true, y_pred, w) noexcept
    @cython.final
    cdef inline int _fold_row(self) except -1
    @cython.final
    cdef inline bint _read(self, y_true, y_pred, w) except -1
    @cython.locals(ordinary=bint, reader=Reader)
    @cython.final
    cdef int _take_locked(self, y_true, y_pred, w, t, by, extras) except -1
    @cython.final
    cdef inline int _commit_row(self, Reader reader) except -1
    @cython.locals(unary=bint)
    @cython.final
    cdef bint _count_only_row(self, y_true, y_pred, w) except -1
    @cython.locals(alone=bint)
    @cython.final
    cdef void _take_batch(self, y_true, y_pred, w, t, by, extras)
    @cython.final
    cdef bint _count_arrays(self, y_true, y_pred) except -1
    cpdef count(self, y_true, y_pred, w, t, by, extras, wall=*, amend=*)
    @cython.final
    cdef Batch open(self, y_true, y_pred, w, by, extras)
    @cython.locals(scratch=Summary, runs=Summary, step=Py_ssize_t, n=Py_ssize_t, crowded=bint)
    @cython.final
    cdef int count_batch(self, Batch batch, amend=*) except -1
    @cython.locals(start=Py_ssize_t, stop=Py_ssize_t)
    @cython.final
    cdef Summary _folded(self, Batch batch, Block block, Py_ssize_t step)
    @cython.locals(first=bint)
    @cython.final
    cdef int _commit(self, Block block, Py_ssize_t n, Summary other, Recode recode, bint ours) except -1
