cimport cython
cimport numpy as cnp
from libc cimport math
from libc.stdint cimport int64_t

from streameval cimport native
from streameval.intake cimport block as blocks, context as contexts, scalars
from streameval.intake.batch cimport Batch
from streameval.intake.block cimport Block, Column, Layout
from streameval.intake.context cimport Context
from streameval.intake.scores cimport ScoreReader
from streameval.intake.screen cimport Screen
from streameval.intake.source cimport Source
from streameval.intake.tables cimport Table

cdef Py_ssize_t MATRIX_ITEMS
cdef object NOT_GIVEN

cdef double number_of(value) except? -1
@cython.locals(wrong=bint)
cdef void spell_out(Block block, Column p, Column side, Py_ssize_t n, bint logits)

@cython.final
cdef class Reader:
    cdef Context context
    cdef Layout layout
    cdef Block row
    cdef ScoreReader scores
    cdef Screen screen
    cdef bint numbers, unary, labelled, needs_classes, columns, wrapped
    cdef bint binary, logits, skips, takes_rows, unbounded
    cdef tuple losses
    cdef object ignore_label, y_range, p_range
    cdef double y_low, y_high, p_low, p_high, heaviest

    cdef ScoreReader _score_reader(self)
    @cython.locals(plain=bint)
    cdef bint read_row(self, y_true, y_pred, w, t, by) except -1
    @cython.locals(truth=int64_t, by_class=bint, sided=bint)
    cdef bint _label_row(self, Block row, y_true, y_pred) except -1
    cdef bint _predict_row(self, Block row, Column p, y_pred) except -1
    @cython.locals(moment=double, now=double)
    cdef bint _place_row(self, Block row, t, by) except -1
    cdef bint _stamp(self, Block block, Py_ssize_t row, double moment, double now) noexcept
    cdef Batch open(self, y_true, y_pred, w, t, by)
    cdef void _choose_form(self, Batch batch)
    cdef Py_ssize_t step(self, Batch batch) noexcept
    @cython.locals(table=Table, uncoded=list, first=bint)
    cdef Py_ssize_t read(self, Batch batch, Block block, Py_ssize_t start, Py_ssize_t n) except -1
    cdef Column _p(self, Block block)
    cdef Column _side(self, Block block)
    cdef void _drop_ignored(self, Source y, Block block, Py_ssize_t start)
    cdef void _read_weights(self, Batch batch, Block block, Py_ssize_t start)
    @cython.locals(column=Column, n=Py_ssize_t)
    cdef void _read_loss(self, Batch batch, Block block, Py_ssize_t index)
    cdef void _read_times(self, Source t, Block block, Py_ssize_t start)
    cdef void _drop_late(self, Block block) noexcept
    @cython.locals(by_class=bint, sided=bint)
    cdef list _read_labels(self, Batch batch, Block block, Py_ssize_t start)
    @cython.locals(waits=bint)
    cdef void _code(self, Table table, Source source, Column column, Block block, Py_ssize_t start, list later)
    cdef void _refuse_or_skip(self, Batch batch, Py_ssize_t start)
