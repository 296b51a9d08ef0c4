cimport cython
from libc cimport math
from libc.stdint cimport int64_t

from streameval.rows cimport block as blocks
from streameval.rows cimport recode as recoding
from streameval.rows.block cimport Block, Column
from streameval.rows.clock cimport Clock
from streameval.rows.context cimport Context
from streameval.rows.recode cimport Recode
from streameval.summaries.summary cimport Summary

cdef int FOLD, RESERVE, RESERVE_WEIGHTED

@cython.locals(key=Py_ssize_t, first=Py_ssize_t, low=int64_t, high=int64_t, shift=int, span=Py_ssize_t)
cdef void sort_rows(int64_t* keys, Py_ssize_t start, Py_ssize_t stop, int64_t* ends, int64_t* order) noexcept

cdef Block sorted_copy(Block block, Column column, Py_ssize_t start, Py_ssize_t stop)

@cython.no_gc
cdef class Keyed(Summary):
    cdef readonly Summary inner
    cdef readonly dict parts
    cdef Summary recent
    cdef int64_t recent_key

    cdef void clear(self)
    @cython.locals(part=Summary)
    cdef Summary part(self, int64_t key)
    cdef void drop(self, int64_t key)
    @cython.locals(changes=Py_ssize_t)
    cdef void route(self, Block block, Column column, Py_ssize_t start, Py_ssize_t stop, int step)
    @cython.locals(grouped=Block)
    cdef int deal(self, Block block, Column column, Py_ssize_t start, Py_ssize_t stop, int step, bint mixed) except -1
    @cython.locals(end=Py_ssize_t)
    cdef void _route_runs(self, Block block, int64_t* keys, Py_ssize_t start, Py_ssize_t stop, int step)
    cdef int visit(self, int64_t key, Block block, Py_ssize_t start, Py_ssize_t stop, int step) except -1
    cdef void reserve_by(self, Block block, Column column, Py_ssize_t start, Py_ssize_t stop, bint weighted)
    @cython.locals(theirs=Keyed, key=int64_t)
    cdef int reserve_for(self, other, Recode recode) except -1
    @cython.locals(part=Summary)
    cdef void drop_empty(self)
    cdef int64_t recoded(self, int64_t key, Recode recode) except? -1
    @cython.locals(theirs=Keyed, key=int64_t)
    cpdef void merge(self, other, Recode recode)
    @cython.locals(part=Summary)
    cdef void scale(self, double factor)
    cdef Summary unwindowed(self)
    @cython.locals(part=Summary, result=Keyed)
    cpdef Summary covered(self, Clock clock, double now)
    @cython.locals(part=Summary)
    cdef bint expire(self, Clock clock, double now) except -1
    @cython.locals(part=Summary, alive=bint)
    cdef bint mark_keys(self, set live, Clock clock, double now) except -1
    @cython.locals(part=Summary, count=int64_t)
    cpdef int64_t rows(self) except -1
    @cython.locals(part=Summary)
    cpdef double total_weight(self) except? -1
    @cython.locals(part=Summary, count=Py_ssize_t)
    cdef Py_ssize_t cells(self) except -1
    cdef int load_part(self, int64_t key, data, Context context) except -1

@cython.no_gc
cdef class Columns(Keyed):
    cdef int fold(self, Block block, Py_ssize_t start, Py_ssize_t stop) except -1
    cdef int reserve(self, Block block, Py_ssize_t start, Py_ssize_t stop, bint weighted) except -1
    cdef int64_t recoded(self, int64_t key, Recode recode) except? -1
    @cython.locals(n=Py_ssize_t)
    cdef void _route_columns(self, Block block, Py_ssize_t start, Py_ssize_t stop, int step)
    cpdef int64_t rows(self) except -1
    cpdef double total_weight(self) except? -1

@cython.no_gc
cdef class Panes(Keyed):
    cdef double reach
    cdef Summary earlier
    cdef int64_t first, last

    cdef void clear(self)
    cdef Summary part(self, int64_t key)
    cdef int fold(self, Block block, Py_ssize_t start, Py_ssize_t stop) except -1
    cpdef void merge(self, other, Recode recode)
    cdef int reserve(self, Block block, Py_ssize_t start, Py_ssize_t stop, bint weighted) except -1
    cdef int64_t recoded(self, int64_t key, Recode recode) except? -1
    @cython.locals(part=Summary, alive=bint, key=int64_t)
    cdef bint mark_keys(self, set live, Clock clock, double now) except -1
    cdef void _forget(self)
    @cython.locals(key=int64_t)
    cdef void _drop_before(self, int64_t first)
    cdef void scale(self, double factor)
    cdef Summary unwindowed(self)
    cpdef list within(self, Clock clock, double now)
    @cython.locals(part=Summary)
    cpdef Summary covered(self, Clock clock, double now)
    cdef bint expire(self, Clock clock, double now) except -1
