cimport numpy as cnp
from streameval cimport native
cimport cython
from libc.stdint cimport int64_t

from streameval.intake cimport coding
from streameval.intake.batch cimport Batch
from streameval.intake.kind cimport Kind
from streameval.intake.mask cimport RowMask
from streameval.kernels cimport sums
from streameval.rows cimport scalars
from streameval.rows.block cimport Block, Column
from streameval.rows.context cimport Context
from streameval.rows.fields cimport Field
from streameval.rows.codebook cimport Codebook

cdef bint copy_codes(Codebook codebook, cnp.ndarray labels, Column codes) noexcept

cdef class Classified(Kind):
    cdef bint true_codes, true_sides, fills_gaps
    cdef Block row
    cdef Column true_code, true_side, pred_code_of_row, pred_side

    cdef int read_truth(self, Batch batch, Block block, RowMask mask) except -1
    @cython.final
    cdef void _aim_at_row(self, Block row)
    @cython.final
    cdef bint copy_truth(self, Block block, cnp.ndarray y_true) except -1
    @cython.locals(code=int64_t, side=int64_t)
    @cython.final
    cdef bint find_truth(self, Block row, y_true) except -1

cdef class Labels(Classified):
    cdef bint pred_codes, pred_sides

    cdef int read_prediction(self, Batch batch, Block block, RowMask mask) except -1
    @cython.locals(code=int64_t, side=int64_t)
    cdef bint read_row(self, Block row, y_true, y_pred) except -1
    cdef bint read_arrays(self, Block block, cnp.ndarray y_true, cnp.ndarray y_pred) except -1
