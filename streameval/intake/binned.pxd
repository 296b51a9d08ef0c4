cimport cython
from libc.stdint cimport int64_t

from streameval cimport native
from streameval.intake cimport source as sources
from streameval.intake.batch cimport Batch
from streameval.intake.kind cimport Kind
from streameval.intake.mask cimport RowMask
from streameval.intake.source cimport Source
from streameval.rows cimport scalars
from streameval.rows.block cimport Block, Column
from streameval.rows.context cimport Context
from streameval.rows.fields cimport Field

@cython.locals(whole=Source)
cpdef list bins_of(reference, quantiles, categorical, ignored)
@cython.locals(source=Source, column=Column)
cdef _fit(name, data, quantiles, categorical, ignored)
@cython.locals(column=Column, known=Py_ssize_t, start=Py_ssize_t, n=Py_ssize_t)
cdef _tally(Source source)
cdef _copied(Column column, Py_ssize_t n)
@cython.locals(lanes=double[8], whole=Py_ssize_t)
cdef void _place(double* x, int64_t* codes, Py_ssize_t n, double* edges, Py_ssize_t size) noexcept
@cython.locals(code=int64_t)
cdef int64_t _bin_of(double x, double* edges, Py_ssize_t size) noexcept

@cython.final
cdef class Finder:
    cdef dict categories
    cdef object array
    cdef double* edges
    cdef Py_ssize_t size, offset

    @cython.locals(number=double, valid=bint, code=int64_t)
    cdef int64_t find(self, value) except -2

cdef class Binned(Kind):
    cdef dict finders
    cdef Finder only
    cdef list chosen

    cdef list _choose(self, Batch batch)
    cdef list _by_column(self, names, Py_ssize_t width)
    @cython.locals(finder=Finder, scratch=Column, i=Py_ssize_t, n=Py_ssize_t, width=Py_ssize_t, known=Py_ssize_t, row=Py_ssize_t, column=Py_ssize_t, items=list)
    cdef int read_truth(self, Batch batch, Block block, RowMask mask) except -1
    @cython.locals(finder=Finder)
    cdef bint _all_numbers(self) except -1
    cdef int read_prediction(self, Batch batch, Block block, RowMask mask) except -1
    @cython.locals(code=int64_t)
    cdef bint read_row(self, Block row, y_true, y_pred) except -1
