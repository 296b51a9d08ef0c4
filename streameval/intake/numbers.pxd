cimport numpy as cnp
cimport cython

from streameval cimport native
from streameval.intake cimport mask as masks
from streameval.intake.batch cimport Batch
from streameval.intake.kind cimport Kind
from streameval.intake.mask cimport RowMask
from streameval.rows cimport scalars
from streameval.rows.block cimport Block, Column
from streameval.rows.context cimport Context
from streameval.rows.fields cimport Field

cdef object EMPTY, NDARRAY

cdef double number_of(value) except? -1
@cython.locals(losses=cnp.ndarray, n=Py_ssize_t)
cdef cnp.ndarray losses_of(loss, cnp.ndarray y, p)
@cython.locals(column=Column, rows=Column, n=Py_ssize_t, each=Py_ssize_t)
cdef int derive_loss(Py_ssize_t index, Column given, Py_ssize_t width, Batch batch, Block block, RowMask mask) except -1

cdef class Values(Kind):
    cdef object y_range
    cdef double y_low, y_high

    cdef int read_truth(self, Batch batch, Block block, RowMask mask) except -1
    cdef int read_prediction(self, Batch batch, Block block, RowMask mask) except -1
    @cython.locals(y=double)
    cdef bint read_row(self, Block row, y_true, y_pred) except -1

cdef class Numbers(Values):
    cdef object p_range
    cdef tuple losses, loss_fields
    cdef double p_low, p_high
    cdef bint unbounded, ignores

    cdef int read_prediction(self, Batch batch, Block block, RowMask mask) except -1
    cdef int read_both(self, Batch batch, Block block, RowMask mask) except -1
    cdef bint read_arrays(self, Block block, cnp.ndarray y_true, cnp.ndarray y_pred) except -1
    cdef int derive(self, Batch batch, Block block, RowMask mask) except -1
    @cython.locals(y=double, p=double, whole=bint)
    cdef bint read_row(self, Block row, y_true, y_pred) except -1
    @cython.locals(column=Column)
    @cython.final
    cdef bint _derive_row(self, Block row) except -1
