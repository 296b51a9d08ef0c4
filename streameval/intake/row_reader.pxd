cimport numpy as cnp
from streameval cimport native
cimport cython

from streameval.intake cimport units
from streameval.intake.kind cimport Kind
from streameval.rows cimport block as blocks, scalars
from streameval.rows.block cimport Block, Layout
from streameval.rows.context cimport Context

cdef class RowReader:
    cdef Context context
    cdef Layout layout
    cdef list flat
    cdef Kind wide, only
    cdef Block row
    cdef bint per_column, wrapped, takes_rows, tagged, compares, calls_no_python, keeps_gil
    cdef Py_ssize_t buckets
    cdef tuple ignored
    cdef double heaviest, now

    @cython.locals(plain=bint)
    @cython.final
    cdef bint read_row(self, y_true, y_pred, w, t, by) except -1
    @cython.locals(kind=Kind, weight=double)
    @cython.final
    cdef inline bint read_values(self, y_true, y_pred, w) except -1
    @cython.locals(kind=Kind, plain=bint)
    @cython.final
    cdef Block read_arrays(self, cnp.ndarray y_true, cnp.ndarray y_pred)
    @cython.final
    cdef bint read_key(self, by) except -1
    @cython.locals(moment=double, wall=double, ordinary=bint)
    @cython.final
    cdef bint _read_time(self, t) except -1
    @cython.final
    cdef bint is_in_time(self, Block block, Py_ssize_t row, double moment, double now) noexcept
    @cython.final
    cdef void commit_row(self) noexcept
