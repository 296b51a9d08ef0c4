cimport cython
cimport numpy as cnp
from libc.stdint cimport int64_t

from streameval cimport native
from streameval.rows cimport block as blocks
from streameval.rows.block cimport Block, Column
from streameval.rows.fields cimport Field
from streameval.summaries.summary cimport Summary, SummarySet

@cython.no_gc
cdef class CellSet(SummarySet):
    cdef bint soft

    @cython.locals(part=Summary)
    cpdef Summary fresh(self)
    cdef int reserve(self, Block block, Py_ssize_t start, Py_ssize_t stop, bint weighted) except -1
    cdef int fold(self, Block block, Py_ssize_t start, Py_ssize_t stop) except -1
    @cython.locals(part=Summary, truths=cnp.ndarray, first=Py_ssize_t, last=Py_ssize_t, cells=Block)
    cdef void _hand_out(self, Block block, Py_ssize_t start, Py_ssize_t stop, bint weighted, bint folds)
    @cython.locals(truths=cnp.ndarray, k=Py_ssize_t, row=Py_ssize_t, column=Py_ssize_t, n=Py_ssize_t, share=double, equal=double, out=Column, given=Column)
    cdef Py_ssize_t _split(self, Block block, Py_ssize_t first, Py_ssize_t last, Block cells) except -1
    @cython.locals(table=cnp.ndarray, k=Py_ssize_t)
    cdef int _pick(self, Block block, Field field, int64_t* rows, int64_t* columns, Py_ssize_t n, Column out) except -1
