cimport cython

from streameval.intake cimport batch as batches
from streameval.intake.batch cimport Batch
from streameval.intake.kind cimport Kind
from streameval.intake.mask cimport RowMask
from streameval.intake.reader cimport Reader
from streameval.intake.source cimport Source
from streameval.rows cimport scalars
from streameval.rows.block cimport Block
from streameval.rows.context cimport Context
from streameval.rows.fields cimport Field

@cython.final
cdef class Model:
    cdef Reader reader
    cdef Batch batch
    cdef Block block
    cdef tuple fields

cdef class Models(Kind):
    cdef tuple names, fields, originals
    cdef list arguments, readers

    @cython.locals(reader=Reader, own=Batch, given=list)
    cpdef Batch open(self, Context draft, y_true, y_pred, Py_ssize_t n)
    @cython.locals(model=Model)
    cdef Py_ssize_t most_rows(self, Batch batch) except -1
    @cython.locals(model=Model)
    cdef int read_both(self, Batch batch, Block block, RowMask mask) except -1
    cdef int read_truth(self, Batch batch, Block block, RowMask mask) except -1
    cdef int read_prediction(self, Batch batch, Block block, RowMask mask) except -1
    @cython.locals(model=Model, waited=bint)
    cdef int derive(self, Batch batch, Block block, RowMask mask) except -1
    @cython.locals(reader=Reader)
    cdef bint read_row(self, Block row, y_true, y_pred) except -1
    @cython.locals(model=Model)
    cdef shown(self, Batch batch, Source source, Py_ssize_t row)

@cython.locals(field=Field, copy=Field)
cdef void _collect(Block source, Block block, tuple fields, Py_ssize_t n)
