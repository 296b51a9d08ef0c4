cimport cython
cimport numpy as cnp
from libc cimport math

from streameval cimport native
from streameval.intake cimport vectors
from streameval.intake.batch cimport Batch
from streameval.intake.mask cimport RowMask
from streameval.intake.query cimport Query
from streameval.intake.source cimport Source
from streameval.intake.vectors cimport Vectors
from streameval.rows.block cimport Block, Column
from streameval.rows.context cimport Context

cdef Py_ssize_t WHOLE_LIST
cdef double UNRETRIEVED

cdef class RankedLists(Vectors):
    cdef object y_range, p_range, ignored
    cdef list fields
    cdef cnp.ndarray terms, padding
    cdef bint needs_ideal
    cdef Query query
    cdef Column truth, scores

    @cython.locals(y=Source, p=Source, source=Source, lists=bint)
    cdef int line_up(self, Batch batch) except -1
    cdef int read_truth(self, Batch batch, Block block, RowMask mask) except -1
    @cython.locals(padded=Py_ssize_t, j=Py_ssize_t)
    cdef int _find_padding(self, Source y, RowMask mask) except -1
    @cython.locals(j=Py_ssize_t)
    cdef int _unscore_padding(self, Source y, Source p, RowMask mask) except -1
    cdef int _read_indices(self, Batch batch, Block block, RowMask mask) except -1
    cdef int read_prediction(self, Batch batch, Block block, RowMask mask) except -1
    @cython.locals(first=Py_ssize_t, stop=Py_ssize_t, width=Py_ssize_t, wider=Py_ssize_t)
    cdef int derive(self, Batch batch, Block block, RowMask mask) except -1
    @cython.locals(column=Column, columns=list, index=Py_ssize_t, value=double)
    cdef int _score(self, Batch batch, Block block, RowMask mask, Py_ssize_t first, Py_ssize_t stop, Py_ssize_t width) except -1
    @cython.locals(most=Py_ssize_t, count=Py_ssize_t, n=Py_ssize_t, j=Py_ssize_t)
    cdef Py_ssize_t _sort(self, Batch batch, RowMask mask, Py_ssize_t first, Py_ssize_t rows, Py_ssize_t width, Column counts) except -1
