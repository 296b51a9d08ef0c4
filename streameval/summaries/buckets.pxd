cimport cython
from libc.stdint cimport int64_t

from streameval.rows.block cimport Block
from streameval.rows.recode cimport Recode
from streameval.summaries cimport keyed
from streameval.summaries.keyed cimport Keyed


@cython.no_gc
cdef class Buckets(Keyed):
    cdef int fold(self, Block block, Py_ssize_t start, Py_ssize_t stop) except -1
    cdef int reserve(self, Block block, Py_ssize_t start, Py_ssize_t stop, bint weighted) except -1
    cdef void _deal(self, Block block, Py_ssize_t start, Py_ssize_t stop, int step)
    cdef int64_t recoded(self, int64_t key, Recode recode) except? -1

@cython.no_gc
cdef class ByModel(Keyed):
    cdef int fold(self, Block block, Py_ssize_t start, Py_ssize_t stop) except -1
    cdef int reserve(self, Block block, Py_ssize_t start, Py_ssize_t stop, bint weighted) except -1
    @cython.locals(models=tuple)
    cdef void _visit_all(self, Block block, Py_ssize_t start, Py_ssize_t stop, int step)
    cpdef int64_t rows(self) except -1
    cpdef double total_weight(self) except? -1
