cimport cython
cimport numpy as cnp
from libc cimport math
from libc.stdint cimport int64_t, uint64_t

from streameval cimport native
from streameval.rows cimport block as blocks
from streameval.rows cimport recode as recoding
from streameval.rows cimport clock as clocks
from streameval.rows.block cimport Block
from streameval.rows.clock cimport Clock
from streameval.rows.context cimport Context
from streameval.rows.recode cimport Recode
from streameval.summaries.keyed cimport Keyed
from streameval.summaries.summary cimport Summary

cdef double LOG_2, HEADROOM, NEVER
cdef uint64_t MASK, GOLDEN, MIX_1, MIX_2
cdef cnp.ndarray POISSON

cdef uint64_t mixed(uint64_t bits) noexcept

@cython.no_gc
cdef class Reweighting(Keyed):
    @cython.locals(step=Py_ssize_t)
    @cython.final
    cdef int _fold_copies(self, Block block, Py_ssize_t start, Py_ssize_t stop) except -1
    @cython.locals(weighted=bint)
    cdef int fold(self, Block block, Py_ssize_t start, Py_ssize_t stop) except -1
    cdef int fold_copy(self, Block block, Py_ssize_t n) except -1
    cdef int fold_row(self, Block block) except -1
    cpdef int64_t rows(self) except -1
    cpdef double total_weight(self) except? -1

@cython.no_gc
cdef class Replicates(Reweighting):
    @cython.locals(replicates=Py_ssize_t, salt=uint64_t, shift=int)
    cdef int fold_copy(self, Block block, Py_ssize_t n) except -1
    @cython.locals(replicate=Py_ssize_t)
    cdef int reserve(self, Block block, Py_ssize_t start, Py_ssize_t stop, bint weighted) except -1

@cython.no_gc
cdef class Decay(Reweighting):
    cdef double half_life, origin, newest, growth, after, ratio
    cdef bint by_rows

    cdef void clear(self)
    cdef double _factor(self, double then, double now) noexcept
    cdef void _move(self, double origin)
    cdef Summary _scaled(self, Summary part, double factor)
    @cython.locals(newest=double)
    cdef int reserve(self, Block block, Py_ssize_t start, Py_ssize_t stop, bint weighted) except -1
    @cython.locals(theirs=Decay)
    cdef int reserve_for(self, other, Recode recode) except -1
    cdef bint mark_keys(self, set live, Clock clock, double now) except -1
    @cython.locals(whole=int64_t)
    @cython.final
    cdef inline double _growth(self, double after) noexcept
    @cython.final
    cdef inline int _reach(self, double newest) except -1
    @cython.locals(t=double)
    cdef int fold_row(self, Block block) except -1
    cdef int fold_copy(self, Block block, Py_ssize_t n) except -1
    @cython.locals(theirs=Decay)
    cpdef void merge(self, other, Recode recode)
    cdef Summary unwindowed(self)
    cdef bint _forgotten(self, double now) noexcept
    cpdef Summary covered(self, Clock clock, double now)
    cdef bint expire(self, Clock clock, double now) except -1
