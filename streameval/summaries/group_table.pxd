cimport cython
cimport numpy as cnp
from libc.stdint cimport int64_t

from streameval cimport intrinsics, native
from streameval.kernels cimport scatter, sums
from streameval.rows cimport block as blocks, recode as recoding
from streameval.rows.block cimport Block, Column
from streameval.rows.clock cimport Clock
from streameval.rows.context cimport Context
from streameval.rows.intmap cimport IntMap
from streameval.rows.recode cimport Recode
from streameval.summaries cimport groups, keyed
from streameval.summaries.groups cimport Groups
from streameval.summaries.keyed cimport Keyed
from streameval.summaries.runs cimport Runs
from streameval.summaries.summary cimport Summary, SummarySet

cdef Py_ssize_t PIECE, MANY
cdef cnp.ndarray NO_CELLS

ctypedef int64_t* p_int64

@cython.no_gc
cdef class GroupTable(Groups):
    cdef Py_ssize_t stride, size, in_order
    cdef IntMap later
    cdef SummarySet cursor
    cdef cnp.ndarray array, keys
    cdef double* data

    cdef void clear(self)
    @cython.locals(template=SummarySet, inner=object)
    cdef SummarySet new_cursor(self)
    @cython.final
    cdef inline int64_t _find(self, int64_t code) noexcept
    cdef int64_t _add(self, int64_t code) except -1
    @cython.final
    cdef inline int64_t _place(self, int64_t code) except -1
    cdef int _make_room(self, Py_ssize_t size) except -1
    @cython.final
    cdef inline bint _holds(self, Py_ssize_t place) noexcept
    cdef int _locate(self, int64_t* keys, Py_ssize_t n, int64_t* places) except -1
    @cython.locals(keys=p_int64)
    cdef int reserve(self, Block block, Py_ssize_t start, Py_ssize_t stop, bint weighted) except -1
    @cython.locals(only=int64_t[1], part=Summary)
    cdef int fold(self, Block block, Py_ssize_t start, Py_ssize_t stop) except -1
    @cython.locals(code=Py_ssize_t, codes=Py_ssize_t)
    cdef int _expect(self, int64_t* given, Py_ssize_t n, Py_ssize_t repeats) except -1
    @cython.locals(places=int64_t[512], end=Py_ssize_t)
    cdef int _fold_pieces(self, Block block, Py_ssize_t start, Py_ssize_t stop) except -1
    @cython.locals(at=Py_ssize_t, step=Py_ssize_t, own=p_int64, coming=p_int64)
    cdef int _scatter(self, Block block, Py_ssize_t start, Py_ssize_t n, int64_t* places) except -1
    cdef int visit(self, int64_t key, Block block, Py_ssize_t start, Py_ssize_t stop, int step) except -1
    @cython.locals(theirs=GroupTable, runs=Runs)
    cdef int reserve_for(self, other, Recode recode) except -1
    @cython.locals(theirs=GroupTable, runs=Runs)
    cpdef void merge(self, other, Recode recode)
    @cython.final
    cdef int _merge_row(self, Py_ssize_t place, double* cells, Py_ssize_t source, SummarySet other) except -1
    @cython.locals(i=Py_ssize_t)
    cdef void scale(self, double factor)
    cdef bint expire(self, Clock clock, double now) except -1
    @cython.locals(alive=bint)
    cdef bint mark_keys(self, set live, Clock clock, double now) except -1
    @cython.locals(count=int64_t)
    cpdef int64_t rows(self) except -1
    cpdef double total_weight(self) except? -1
    cdef Py_ssize_t cells(self) except -1
    @cython.locals(n=Py_ssize_t)
    cpdef cnp.ndarray codes(self)
    @cython.locals(cursor=Summary)
    cpdef Summary group(self, int64_t code, Summary reuse)
    cdef int put(self, int64_t code, Summary part) except -1
    cdef int load_part(self, int64_t key, data, Context context) except -1
