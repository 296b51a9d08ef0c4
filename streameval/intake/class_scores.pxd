cimport cython
cimport numpy as cnp
from libc.stdint cimport int64_t

from streameval cimport intrinsics, kernels, native
from streameval.intake cimport score_rows, shapes
from streameval.intake.batch cimport Batch
from streameval.intake.labels cimport Classified
from streameval.intake.mask cimport RowMask
from streameval.intake.source cimport Source
from streameval.intake.score_dicts cimport ScoreDicts
from streameval.intake.score_rows cimport ScoreJob
from streameval.kernels cimport class_scores as kernel, sums
from streameval.rows.block cimport Block, Column
from streameval.rows.codebook cimport Codebook
from streameval.rows.context cimport Context

ctypedef int64_t* p_int64

cdef Py_ssize_t SMALL_ITEMS, COPIED_ITEMS, JOB_ITEMS

cdef class ClassScores(ScoreDicts):
    cdef cnp.ndarray columns
    cdef list column_labels
    cdef Py_ssize_t classes, positive

    cdef int line_up(self, Batch batch) except -1
    @cython.final
    cdef void _put_classes_last(self, Source p, Py_ssize_t axis)
    cdef int begin(self, Batch batch) except -1
    cdef Py_ssize_t most_rows(self, Batch batch) except -1
    cdef int read_truth(self, Batch batch, Block block, RowMask mask) except -1
    cdef int read_prediction(self, Batch batch, Block block, RowMask mask) except -1
    cdef int derive(self, Batch batch, Block block, RowMask mask) except -1
    cdef shown(self, Batch batch, Source source, Py_ssize_t row)
    @cython.final
    cdef void _name_columns(self, Py_ssize_t classes)
    @cython.final
    cdef int64_t _code(self, Py_ssize_t column) noexcept
    @cython.final
    cdef int64_t _column(self, int64_t code, Py_ssize_t classes) except? -2
    @cython.locals(step=Py_ssize_t, count=Py_ssize_t, first=Py_ssize_t, best_alone=bint)
    @cython.final
    cdef void _read_array(self, Batch batch, Block block, RowMask mask)
    @cython.locals(codes=p_int64, statistic=Py_ssize_t)
    @cython.final
    cdef void _take_rows(self, Batch batch, RowMask mask, Py_ssize_t first, Py_ssize_t count, double* stats, int64_t* own)
    @cython.locals(widens=bint, singles=cython.p_float, terms=cython.p_float)
    @cython.final
    cdef int _reduce_few(self, Source p, Py_ssize_t at, Py_ssize_t rows, int64_t* own) except -1
    @cython.final
    cdef bint _in_place(self, Source p) except -1
    @cython.locals(code=int64_t, direct=Py_ssize_t)
    @cython.final
    cdef void _find_columns(self, Batch batch, Column own, RowMask mask)
    @cython.locals(top=Source, best=Source)
    @cython.final
    cdef void _read_best(self, Batch batch, Block block, RowMask mask)
    @cython.locals(values=object, single=bint, direct=bint)
    @cython.final
    cdef cnp.ndarray _reduce_rows(self, Batch batch, Block block, Py_ssize_t start, Py_ssize_t first, Py_ssize_t count)
    @cython.final
    cdef _rows(self, Batch batch, Py_ssize_t start, Py_ssize_t count)
