cimport cython
cimport numpy as cnp
from libc.stdint cimport int64_t

from streameval cimport native
from streameval.rows cimport codec, recode as recoding
from streameval.rows.block cimport Block
from streameval.rows.context cimport Context
from streameval.rows.intmap cimport IntMap
from streameval.rows.recode cimport Recode
from streameval.summaries cimport counts, summary
from streameval.summaries.counts cimport Tallies

cdef int64_t PAIR
cdef cnp.ndarray NO_PAIRS

cdef int64_t truth_of(int64_t pair) noexcept
cdef int64_t prediction_of(int64_t pair) noexcept

@cython.no_gc
cdef class Pairs(Tallies):
    cdef IntMap places
    cdef cnp.ndarray pair_array
    cdef int64_t* pairs
    cdef object shown

    cdef void clear(self)
    cdef int reserve(self, Block block, Py_ssize_t start, Py_ssize_t stop, bint weighted) except -1
    @cython.locals(theirs=Pairs, size=Py_ssize_t)
    cdef int reserve_for(self, other, Recode recode) except -1
    cdef int _expect(self, Py_ssize_t size) except -1
    @cython.final
    cdef inline int64_t _recoded(self, int64_t pair, Recode recode) except -1
    @cython.final
    cdef inline Py_ssize_t _find(self, int64_t pair, Py_ssize_t guess) noexcept
    cdef Py_ssize_t _append(self, int64_t pair) except -1
    cdef int add_pairs(self, Block block, int64_t* codes, Py_ssize_t start, int64_t* pred_code, Py_ssize_t at, Py_ssize_t n) except -1
    @cython.locals(place=Py_ssize_t)
    cdef int add_pair(self, int64_t truth, int64_t pred_code, double weight) except -1
    @cython.locals(theirs=Pairs, pair=int64_t, place=Py_ssize_t)
    cpdef void merge(self, other, Recode recode)
    cdef Py_ssize_t most(self, Context context) except -1
    @cython.locals(known=bint)
    cdef int _load_pairs(self, cnp.ndarray saved, Context context) except -1
    cdef bint fits(self, double weight) except -1
