cimport cython
cimport numpy as cnp
from libc cimport math
from libc.stdint cimport int64_t

from streameval cimport intrinsics, native
from streameval.intake cimport mask as masks, tables
from streameval.intake.batch cimport Batch
from streameval.intake.mask cimport RowMask
from streameval.intake.scores cimport Scores
from streameval.intake.source cimport Source
from streameval.kernels cimport tags as kernel
from streameval.rows cimport scalars
from streameval.rows.block cimport Block
from streameval.rows.context cimport Context


@cython.locals(bits=int64_t)
cdef inline double _number(value) except? -1
@cython.locals(one_byte=bint)
cdef bint _copied(cnp.ndarray rows, cnp.ndarray table, Py_ssize_t n) except -1

cdef class Tags(Scores):
    cdef bint indicators, scored, sided, ranks_rows
    cdef Py_ssize_t tags
    cdef list names
    cdef cnp.ndarray row_truths, row_predictions

    cdef int line_up(self, Batch batch) except -1
    cdef int begin(self, Batch batch) except -1
    cdef Py_ssize_t most_rows(self, Batch batch) except -1
    cdef int read_truth(self, Batch batch, Block block, RowMask mask) except -1
    cdef cnp.ndarray _indicators(self, Source source, RowMask mask, flaw)
    cdef int read_prediction(self, Batch batch, Block block, RowMask mask) except -1
    cdef int derive(self, Batch batch, Block block, RowMask mask) except -1
    cdef int _derive(self, Block block, Py_ssize_t n) except -1
    @cython.locals(k=Py_ssize_t, at=Py_ssize_t, place=Py_ssize_t, tag=Py_ssize_t, step=Py_ssize_t, row=Py_ssize_t)
    cdef int _rank_rows(self, Block block, cnp.ndarray truths, cnp.ndarray scores, Py_ssize_t n) except -1
    @cython.locals(k=Py_ssize_t, valid=bint)
    cdef bint read_row(self, Block row, y_true, y_pred) except -1
    @cython.locals(values=list)
    cdef bint _copy_row(self, given, double* out, Py_ssize_t k) except -1
    @cython.locals(j=Py_ssize_t, names=list)
    @cython.final
    cdef bint _copy_dict(self, dict given, double* out, Py_ssize_t k) except -1
    cdef shown(self, Batch batch, Source source, Py_ssize_t row)

cdef Source _as_table(Batch batch, Source source)
