cimport cython

from streameval.intake cimport coding
from streameval.intake.batch cimport Batch
from streameval.intake.labels cimport Classified
from streameval.intake.mask cimport RowMask
from streameval.rows.block cimport Block
from streameval.rows.codebook cimport Codebook
from streameval.rows.context cimport Context

cdef class Clusters(Classified):
    cdef Codebook clusters

    cdef int read_prediction(self, Batch batch, Block block, RowMask mask) except -1
    @cython.locals(code=Py_ssize_t)
    cdef bint read_row(self, Block row, y_true, y_pred) except -1
