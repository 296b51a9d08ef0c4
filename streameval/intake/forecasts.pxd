cimport cython
cimport numpy as cnp
from libc cimport math

from streameval cimport native
from streameval.intake cimport numbers, shapes, vectors
from streameval.intake.batch cimport Batch
from streameval.intake.kind cimport Kind
from streameval.intake.mask cimport RowMask
from streameval.intake.source cimport Source
from streameval.intake.vectors cimport Vectors
from streameval.rows cimport scalars
from streameval.rows.block cimport Block, Column
from streameval.rows.context cimport Context

@cython.locals(width=Py_ssize_t)
cdef void mean_pinball(Column truths, Column forecasts, Py_ssize_t n, cnp.ndarray levels, double factor, Column out) noexcept

cdef double _scaled(double error, double scale, bint squared) noexcept

cdef class Scales(Kind):
    cdef dict fields, of_row
    cdef double lowest, highest

    cdef int read_truth(self, Batch batch, Block block, RowMask mask) except -1
    cdef int read_prediction(self, Batch batch, Block block, RowMask mask) except -1
    @cython.locals(source=Source, squared=bint)
    cdef int derive(self, Batch batch, Block block, RowMask mask) except -1
    @cython.locals(error=double, squared=bint)
    cdef bint read_row(self, Block row, y_true, y_pred) except -1

cdef class Forecasts(Vectors):
    cdef object y_range, p_range, fields
    cdef tuple losses
    cdef cnp.ndarray quantiles
    cdef Column forecasts

    @cython.locals(y=Source, p=Source, rows=tuple)
    cdef int line_up(self, Batch batch) except -1
    @cython.locals(y=Source, p=Source)
    cdef void _line_up_forecasts(self, Batch batch, tuple rows)
    cdef int require_width(self, Py_ssize_t width) except -1
    cdef int read_truth(self, Batch batch, Block block, RowMask mask) except -1
    cdef int read_prediction(self, Batch batch, Block block, RowMask mask) except -1
    cdef int derive(self, Batch batch, Block block, RowMask mask) except -1
    cdef int derive_terms(self, Block block, Py_ssize_t n, Py_ssize_t width) except -1

cdef class Quantiles(Forecasts):
    cdef int derive_terms(self, Block block, Py_ssize_t n, Py_ssize_t width) except -1
    cdef int require_width(self, Py_ssize_t width) except -1

cdef class Intervals(Forecasts):
    cdef int require_width(self, Py_ssize_t width) except -1
    cdef int read_prediction(self, Batch batch, Block block, RowMask mask) except -1
    cdef int derive_terms(self, Block block, Py_ssize_t n, Py_ssize_t width) except -1

cdef class Ensembles(Forecasts):
    cdef int require_width(self, Py_ssize_t width) except -1
    cdef int derive_terms(self, Block block, Py_ssize_t n, Py_ssize_t width) except -1
