cimport cython
from libc.stdint cimport int64_t

from streameval.rows cimport recode as recoding
from streameval.rows.block cimport Block
from streameval.rows.clock cimport Clock
from streameval.rows.context cimport Context
from streameval.rows.recode cimport Recode
from streameval.summaries cimport summary
from streameval.summaries.summary cimport Summary

cdef Py_ssize_t CHUNK

@cython.no_gc
cdef class Ring(Summary):
    cdef Summary inner, result, head, others
    cdef Block block
    cdef list tails
    cdef Py_ssize_t capacity, position, held, chunk, folded

    cdef void clear(self)
    cdef void _new_lap(self)
    cdef int fold(self, Block block, Py_ssize_t start, Py_ssize_t stop) except -1
    cdef int _write(self, Block block, Py_ssize_t start, Py_ssize_t stop) except -1
    cdef int reserve(self, Block block, Py_ssize_t start, Py_ssize_t stop, bint weighted) except -1
    cdef Summary _whole(self)
    cdef void _skip(self, Block like, Py_ssize_t n)
    cdef void _grow(self, Block like, Py_ssize_t size)
    @cython.locals(theirs=Ring)
    cpdef void merge(self, other, Recode recode)
    cdef void scale(self, double factor)
    cdef Summary unwindowed(self)
    @cython.locals(cells=Py_ssize_t)
    cdef void _choose_chunk(self)
    @cython.locals(tails=list)
    cdef Summary _take_tail(self, Py_ssize_t start)
    cdef Summary _merge_others(self)
    cpdef Summary covered(self, Clock clock, double now)
    cdef bint mark_keys(self, set live, Clock clock, double now) except -1
    cpdef int64_t rows(self) except -1
    cpdef double total_weight(self) except? -1
    cdef bint expire(self, Clock clock, double now) except -1
    cdef Py_ssize_t cells(self) except -1
