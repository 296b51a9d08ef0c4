cimport cython

from streameval.intake cimport batch as batches, coding, source as sources, tables, units
from streameval.intake.batch cimport Batch
from streameval.intake.kind cimport Kind
from streameval.intake.mask cimport RowMask
from streameval.intake.row_reader cimport RowReader
from streameval.intake.source cimport Source
from streameval.rows cimport block as blocks, clock as clocks, scalars
from streameval.rows.block cimport Block
from streameval.rows.context cimport Context

@cython.final
cdef class Reader(RowReader):
    cdef RowMask mask
    cdef bint skips, unary
    cdef object extras

    @cython.locals(lead=Kind, kind=Kind, y=Source, p=Source, models=object, whole=Batch)
    cdef Batch open(self, Context draft, y_true, y_pred, Py_ssize_t n)
    cdef int attach(self, Batch batch, w, by, dict extras) except -1
    cdef void attach_times(self, Batch batch, t)
    cdef list _kinds(self, Batch batch)
    cdef Py_ssize_t step(self, Batch batch) except -1
    cdef int check(self, Batch batch, Block block, Py_ssize_t start, Py_ssize_t n) except -1
    @cython.locals(kind=Kind)
    cdef int read_kinds(self, Batch batch, Block block, RowMask mask) except -1
    @cython.locals(kind=Kind)
    cdef int derive(self, Batch batch, Block block, RowMask mask) except -1
    cdef Source _unit(self, Batch batch)
    @cython.locals(has_units=bint)
    cdef Py_ssize_t read(self, Batch batch, Block block, Py_ssize_t start, Py_ssize_t n) except -1
    @cython.locals(items=list)
    cdef void _drop_ignored(self, Source y, Block block, ignored)
    cdef void _read_weights(self, Batch batch, Block block)
    cdef void _read_times(self, Batch batch, Block block)
    @cython.locals(in_time=bint)
    cdef void _drop_late(self, Batch batch, Block block) noexcept
    cdef void _refuse_or_skip(self, Batch batch)
