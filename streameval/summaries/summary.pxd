cimport cython
from libc cimport math
from libc.stdint cimport int64_t

from streameval cimport intrinsics
from streameval.kernels cimport sums
from streameval.rows cimport codec
from streameval.rows.block cimport Block
from streameval.rows.clock cimport Clock
from streameval.rows.context cimport Context
from streameval.rows.recode cimport Recode

cdef double INF
cdef list NO_PARTS
cdef Py_ssize_t OWN_CELLS

cdef void add(double* cells, Py_ssize_t at, double x) noexcept nogil
cdef void add_cells(double* cells, Py_ssize_t at, double* other, Py_ssize_t source) noexcept
cdef void add_each(double* cells, int64_t* rows, double* terms, Py_ssize_t n) noexcept nogil
cdef void count_each(double* cells, int64_t* rows, double* w, bint weighted, Py_ssize_t n) noexcept nogil
cdef void scale_cells(double* cells, Py_ssize_t n, double factor) noexcept
@cython.locals(items=cython.p_double)
cdef double total(double* x, Py_ssize_t start, Py_ssize_t n) noexcept
@cython.locals(weights=cython.p_double)
cdef double dot(double* x, double* w, Py_ssize_t start, Py_ssize_t n) noexcept
cdef inline void add_weights(double* cells, Block block, Py_ssize_t start, Py_ssize_t stop) noexcept
cdef bint close_to(double value, double weight) noexcept

# Summaries form no cycles, and the collector would otherwise walk every group again and again.
@cython.no_gc
cdef class Summary:
    cdef readonly tuple args
    cdef Summary next
    cdef readonly bint windowed
    cdef bint grows
    cdef int place

    cdef void clear(self)
    cdef int fold(self, Block block, Py_ssize_t start, Py_ssize_t stop) except -1
    cpdef void merge(self, other, Recode recode)
    cdef int reserve(self, Block block, Py_ssize_t start, Py_ssize_t stop, bint weighted) except -1
    cdef int reserve_for(self, other, Recode recode) except -1
    cdef void drop_empty(self)
    cdef void scale(self, double factor)
    cdef Py_ssize_t span(self) except -1
    cdef void store(self, double* cells, Py_ssize_t at) noexcept
    cdef void fetch(self, double* cells, Py_ssize_t at) noexcept
    cdef int scatter(self, Block block, Py_ssize_t start, Py_ssize_t n, double* cells, int64_t* rows) except -1
    cpdef Summary fresh(self)
    cdef Summary unwindowed(self)
    cpdef Summary covered(self, Clock clock, double now)
    cdef bint expire(self, Clock clock, double now) except -1
    cdef bint mark_keys(self, set live, Clock clock, double now) except -1
    cpdef int64_t rows(self) except -1
    cpdef double total_weight(self) except? -1
    cdef Py_ssize_t cells(self) except -1
    cdef bint fits(self, double weight) except -1

@cython.no_gc
cdef class SummarySet(Summary):
    cdef Summary first, grower
    cdef readonly int64_t n
    cdef readonly bint weighted
    cdef public double weight[2]

    cpdef Summary part(self, Py_ssize_t index)
    cdef list parts(self)
    @cython.locals(part=Summary, last=Summary)
    cpdef Summary fresh(self)
    cdef void select(self, SummarySet other, tuple slots, Recode recode)
    @cython.final
    cdef void _note_growth(self, Summary part) noexcept
    @cython.final
    cdef inline void count(self, Block block, Py_ssize_t start, Py_ssize_t stop) noexcept
    cdef void _merge_counts(self, SummarySet other) noexcept
    cdef void clear(self)
    cdef int fold(self, Block block, Py_ssize_t start, Py_ssize_t stop) except -1
    @cython.locals(summaries=SummarySet)
    cpdef void merge(self, other, Recode recode)
    cdef int reserve(self, Block block, Py_ssize_t start, Py_ssize_t stop, bint weighted) except -1
    @cython.locals(summaries=SummarySet)
    cdef int reserve_for(self, other, Recode recode) except -1
    @cython.locals(part=Summary)
    cdef void scale(self, double factor)
    cpdef int64_t rows(self) except -1
    cpdef double total_weight(self) except? -1
    @cython.locals(part=Summary, count=Py_ssize_t)
    cdef Py_ssize_t cells(self) except -1
    @cython.locals(part=Summary)
    cdef void _hold(self, list parts)
    @cython.locals(part=Summary, span=Py_ssize_t)
    cdef Py_ssize_t span(self) except -1
    cdef void store(self, double* cells, Py_ssize_t at) noexcept
    cdef void fetch(self, double* cells, Py_ssize_t at) noexcept
    @cython.locals(part=Summary, cursor=SummarySet, at=Py_ssize_t)
    cdef SummarySet cursor(self)
    cdef int scatter(self, Block block, Py_ssize_t start, Py_ssize_t n, double* cells, int64_t* rows) except -1
    cdef bint _counts_agree(self) except -1
    @cython.locals(fits=bint)
    cdef bint fits(self, double weight) except -1
