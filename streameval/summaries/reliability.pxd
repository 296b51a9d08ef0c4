cimport cython

from streameval.rows cimport _cells
from streameval.rows.block cimport Block
from streameval.rows.context cimport Context
from streameval.rows.fields cimport Field
from streameval.rows.recode cimport Recode
from streameval.summaries cimport summary
from streameval.summaries.counts cimport Tallies

cdef Field CONFIDENCE, HIT

@cython.locals(index=Py_ssize_t)
cdef inline Py_ssize_t _bin_of(double stated, Py_ssize_t bins) noexcept

@cython.no_gc
cdef class Reliability(Tallies):
    cdef Py_ssize_t bins

    cdef void clear(self)
    cdef int reserve(self, Block block, Py_ssize_t start, Py_ssize_t stop, bint weighted) except -1
    cdef int reserve_for(self, other, Recode recode) except -1
    @cython.locals(at=Py_ssize_t, end=Py_ssize_t)
    cdef int fold(self, Block block, Py_ssize_t start, Py_ssize_t stop) except -1
    cdef Py_ssize_t most(self, Context context) except -1
    cdef bint fits(self, double weight) except -1
