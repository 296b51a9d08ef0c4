cimport cython
from libc.stdint cimport int64_t

from streameval cimport kernels
from streameval.intake.batch cimport Batch
from streameval.intake.mask cimport RowMask
from streameval.intake.score_fields cimport ScoreFields
from streameval.rows cimport scalars
from streameval.rows.block cimport Block, Column
from streameval.rows.codebook cimport Codebook

cdef class ScoreDicts(ScoreFields):
    @cython.locals(truth=int64_t)
    cdef bint read_row(self, Block row, y_true, y_pred) except -1
    @cython.locals(own=int64_t[1], j=Py_ssize_t, best=Py_ssize_t, code=Py_ssize_t, side=Py_ssize_t, classes=Codebook, sides=Codebook)
    @cython.final
    cdef _read_dict(self, Py_ssize_t row, dict scores, int64_t truth, bint admit)
    @cython.final
    cdef dict _in_order(self, dict scores)
    @cython.locals(own=int64_t[1], values=list)
    @cython.final
    cdef _flaw_of(self, dict scores)
    @cython.locals(truth=int64_t, dicts=list)
    cdef void read_dicts(self, Batch batch, Block block, RowMask mask)
