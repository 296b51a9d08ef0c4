cimport cython
cimport numpy as cnp
from streameval cimport native
from streameval.intake.batch cimport Batch
from streameval.intake.mask cimport RowMask
from streameval.intake.source cimport Source
from streameval.rows.block cimport Block
from streameval.rows.context cimport Context

cdef class Kind:
    cdef Context context

    cdef int line_up(self, Batch batch) except -1
    cdef int begin(self, Batch batch) except -1
    cdef Py_ssize_t most_rows(self, Batch batch) except -1
    cdef int read_truth(self, Batch batch, Block block, RowMask mask) except -1
    cdef int read_prediction(self, Batch batch, Block block, RowMask mask) except -1
    cdef int derive(self, Batch batch, Block block, RowMask mask) except -1
    cdef int read_both(self, Batch batch, Block block, RowMask mask) except -1
    cdef bint read_row(self, Block row, y_true, y_pred) except -1
    cdef bint read_arrays(self, Block block, cnp.ndarray y_true, cnp.ndarray y_pred) except -1
    cdef shown(self, Batch batch, Source source, Py_ssize_t row)
