cimport cython
cimport numpy as cnp
from libc.stdint cimport int64_t

from streameval cimport native
from streameval.rows cimport block as blocks
from streameval.rows cimport context as contexts
from streameval.intake cimport row_reader
from streameval.rows cimport scalars
from streameval.intake.batch cimport Batch
from streameval.rows.block cimport Block, Column
from streameval.rows.context cimport Context
from streameval.intake.row_reader cimport RowReader
from streameval.intake.mask cimport RowMask
from streameval.intake.source cimport Source
from streameval.rows.codebook cimport Codebook

cdef Py_ssize_t MATRIX_ITEMS

cdef class Reader(RowReader):
    cdef RowMask mask

    cdef Batch open(self, y_true, y_pred, w, t, by)
    cdef void _choose_form(self, Batch batch)
    cdef Py_ssize_t step(self, Batch batch) noexcept
    @cython.locals(table=Codebook, uncoded=list, first=bint)
    cdef Py_ssize_t read(self, Batch batch, Block block, Py_ssize_t start, Py_ssize_t n) except -1
    cdef Column _p(self, Block block)
    cdef Column _side(self, Block block)
    cdef void _drop_ignored(self, Source y, Block block, Py_ssize_t start)
    cdef void _read_weights(self, Batch batch, Block block, Py_ssize_t start)
    @cython.locals(column=Column, n=Py_ssize_t)
    cdef void _read_loss(self, Batch batch, Block block, Py_ssize_t index)
    cdef void _read_times(self, Source t, Block block, Py_ssize_t start)
    cdef void _drop_late(self, Block block) noexcept
    @cython.locals(by_class=bint, sided=bint)
    cdef list _read_labels(self, Batch batch, Block block, Py_ssize_t start)
    cdef bint _take_codes(self, Codebook table, Batch batch, Column truth, Column guess, Py_ssize_t start) except -1
    @cython.locals(waits=bint)
    cdef void _code(self, Codebook table, Source source, Column column, Block block, Py_ssize_t start, list later)
    cdef void _refuse_or_skip(self, Batch batch, Py_ssize_t start)
