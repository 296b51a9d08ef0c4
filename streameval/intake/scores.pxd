cimport cython
cimport numpy as cnp
from libc cimport math
from libc.stdint cimport int64_t

from streameval cimport native
from streameval.rows cimport context as contexts
from streameval.rows cimport scalars
from streameval.intake.batch cimport Batch
from streameval.rows.block cimport Block, Column
from streameval.rows.context cimport Context
from streameval.intake.mask cimport RowMask
from streameval.intake.source cimport Source

cdef int BEST, TOP, LOW, OWN, TOTAL, SQUARES, RANK, STATS
cdef Py_ssize_t NARROW, NARROW_ITEMS, WIDE_ITEMS, REDUCED_ROWS
cdef double ROUNDING, INF

@cython.final
cdef class ScoreReader:
    cdef Context context
    cdef object wanted
    cdef bint probabilities, squares, ranks, logits, binary, keeps_matrix
    cdef Column values, terms, stats, codes
    cdef cnp.ndarray columns
    cdef Py_ssize_t positive

    cdef void _reserve(self, Py_ssize_t items, Py_ssize_t rows)
    cdef void name_columns(self, Py_ssize_t classes)
    cdef int64_t _code(self, Py_ssize_t column) noexcept
    cdef int64_t _column(self, int64_t code, Py_ssize_t classes) except? -2
    @cython.locals(step=Py_ssize_t, count=Py_ssize_t, best_alone=bint, positive=bint)
    cdef void read_array(self, Batch batch, Block block, Py_ssize_t start, Column truth, Column p, RowMask mask)
    @cython.locals(code=int64_t, direct=Py_ssize_t, labels=list)
    cdef void _find_columns(self, Batch batch, Column own, Py_ssize_t start, Column truth, RowMask mask)
    @cython.locals(top=Source, best=Source)
    cdef void _read_best(self, Batch batch, Block block, Py_ssize_t start, RowMask mask)
    cdef int64_t _find_slowly(self, Py_ssize_t row, label) except -2
    cdef cnp.ndarray _reduce_rows(self, Batch batch, Block block, Py_ssize_t start, Py_ssize_t first, Py_ssize_t count)
    @cython.locals(best=Py_ssize_t, searching=Py_ssize_t, rank=Py_ssize_t, level=Py_ssize_t, softmax=bint, top=double, low=double, total=double, squares=double)
    cdef void _reduce(self, double* x, Py_ssize_t rows, Py_ssize_t classes, int64_t* own)
    @cython.locals(right=bint)
    cdef void _take_side(self, Block block, Py_ssize_t row, Column p, double* stats, Py_ssize_t at, Py_ssize_t own, bint positive, Py_ssize_t k) noexcept
    @cython.locals(right=bint)
    cdef str _finish(self, Block block, Py_ssize_t row, double* stats, Py_ssize_t at, Py_ssize_t own)
    cdef _rows(self, Batch batch, Py_ssize_t start, Py_ssize_t count)
    cdef _ranked(self, scores)
    @cython.locals(own=int64_t[1], j=Py_ssize_t, best=Py_ssize_t)
    cdef str read_dict(self, Block block, Py_ssize_t row, Column p, dict scores, int64_t truth)
    cdef void read_dicts(self, Batch batch, Block block, Py_ssize_t start, Column p, RowMask mask)
    cdef int64_t _admit(self, str argument, Py_ssize_t row, label) except -1
