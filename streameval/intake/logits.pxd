cimport cython
from libc.stdint cimport int64_t

from streameval.intake.batch cimport Batch
from streameval.intake.labels cimport Labels
from streameval.intake.mask cimport RowMask
from streameval.rows cimport scalars
from streameval.rows.block cimport Block, Column
from streameval.rows.context cimport Context

cdef class Logits(Labels):
    cdef list pair
    cdef int64_t negative_code, positive_code

    cdef int begin(self, Batch batch) except -1
    @cython.locals(logits=Column)
    cdef int read_prediction(self, Batch batch, Block block, RowMask mask) except -1
    @cython.final
    cdef int _cut(self, double* logits, Block block, Py_ssize_t n) except -1
    cdef int derive(self, Batch batch, Block block, RowMask mask) except -1
    @cython.locals(other=bint)
    @cython.final
    cdef int _require_pair(self, Batch batch, int64_t* codes, RowMask mask) except -1
    @cython.locals(code=int64_t)
    cdef bint read_row(self, Block row, y_true, y_pred) except -1
