cimport cython
from libc cimport math
from libc.stdint cimport int64_t

from streameval.rows cimport block as blocks
from streameval.rows cimport context as contexts
from streameval.rows cimport scalars
from streameval.rows.block cimport Block, Column, Layout
from streameval.rows.context cimport Context
from streameval.intake.scores cimport ScoreReader

cdef object NOT_GIVEN

cdef double number_of(value) except? -1
@cython.locals(wrong=bint)
cdef void spell_out(Block block, Column p, Column side, Py_ssize_t n, bint logits)

cdef class RowReader:
    cdef Context context
    cdef Layout layout
    cdef Block row
    cdef ScoreReader scores
    cdef bint numbers, unary, labelled, needs_classes, columns, wrapped
    cdef bint binary, logits, skips, takes_rows, unbounded
    cdef tuple losses
    cdef object ignore_label, y_range, p_range
    cdef double y_low, y_high, p_low, p_high, heaviest

    @cython.final
    cdef ScoreReader _score_reader(self)
    @cython.locals(plain=bint)
    @cython.final
    cdef bint read_row(self, y_true, y_pred, w, t, by) except -1
    @cython.locals(truth=int64_t, by_class=bint, sided=bint)
    @cython.final
    cdef bint _label_row(self, Block row, y_true, y_pred) except -1
    @cython.final
    cdef bint _predict_row(self, Block row, Column p, y_pred) except -1
    @cython.locals(moment=double, now=double)
    @cython.final
    cdef bint _place_row(self, Block row, t, by) except -1
    @cython.final
    cdef bint _stamp(self, Block block, Py_ssize_t row, double moment, double now) noexcept
