cimport cython

from streameval.intake cimport tables
from streameval.intake.batch cimport Batch
from streameval.intake.class_scores cimport ClassScores
from streameval.intake.mask cimport RowMask
from streameval.intake.scores cimport Scores
from streameval.rows cimport scalars
from streameval.rows.block cimport Block

cdef class Margins(Scores):
    cdef int derive(self, Batch batch, Block block, RowMask mask) except -1
    cdef bint read_row(self, Block row, y_true, y_pred) except -1
    cdef int _hinges(self, Block block, Py_ssize_t n) except -1

cdef class ClassMargins(ClassScores):
    cdef int _of_dicts(self, Batch batch, Block block, RowMask mask) except -1
    cdef int _of_array(self, Batch batch, Block block, RowMask mask) except -1
    cdef int derive(self, Batch batch, Block block, RowMask mask) except -1
    cdef bint read_row(self, Block row, y_true, y_pred) except -1
