cimport cython
cimport numpy as cnp
from libc.stdint cimport int64_t

from streameval cimport native
from streameval.rows cimport block as blocks
from streameval.rows cimport recode as recoding
from streameval.rows.block cimport Block, Layout
from streameval.rows.clock cimport Clock
from streameval.rows.fields cimport Field
from streameval.rows.recode cimport Recode
from streameval.summaries.keyed cimport Panes
from streameval.summaries.summary cimport Summary

cdef Py_ssize_t FEW, FEW_IN_A_PANE
cdef int64_t EARLIEST, LATEST
cdef cnp.ndarray NO_ROWS

@cython.locals(panes=object)
cdef Layout layout_for(Summary inner, fields)

@cython.no_gc
cdef class Group(Summary):
    cdef Summary inner, whole
    cdef Layout layout
    cdef cnp.ndarray array
    cdef Py_ssize_t stride, held, expected, limit

    cdef int hold(self, Summary inner, Layout layout) except -1
    @cython.locals(panes=Panes, inner=object)
    cdef double _reach(self) except? -1
    cdef int64_t* _column(self, Field field) except? NULL
    cdef int append(self, Block block, Py_ssize_t start, Py_ssize_t stop) except -1
    cdef int _resize(self, Py_ssize_t rows) except -1
    @cython.locals(field=Field, i=Py_ssize_t)
    cdef int unpack(self, Block block, Py_ssize_t at, Recode recode) except -1
    cdef Block unpacked(self, Recode recode)
    cdef Summary opened(self)
    cdef void become(self, Summary whole) noexcept
    @cython.locals(field=Field, i=Py_ssize_t)
    cdef bint _outgrows(self, Block block, Py_ssize_t start, Py_ssize_t stop) except -1
    @cython.locals(full=bint)
    cdef int reserve(self, Block block, Py_ssize_t start, Py_ssize_t stop, bint weighted) except -1
    cdef int fold(self, Block block, Py_ssize_t start, Py_ssize_t stop) except -1
    @cython.locals(theirs=Group)
    cdef int reserve_for(self, other, Recode recode) except -1
    @cython.locals(theirs=Group)
    cpdef void merge(self, other, Recode recode)
    cdef void drop_empty(self)
    cdef double* _weights(self) except? NULL
    cdef void scale(self, double factor)
    cpdef int64_t rows(self) except -1
    @cython.locals(weight=double)
    cpdef double total_weight(self) except? -1
    cdef Py_ssize_t cells(self) except -1
    cdef int64_t newest_pane(self) except? -1
    @cython.locals(kept=Py_ssize_t, index=Py_ssize_t)
    cdef int _drop_before(self, int64_t first) except -1
    cdef bint expire(self, Clock clock, double now) except -1
    cdef bint mark_keys(self, set live, Clock clock, double now) except -1
