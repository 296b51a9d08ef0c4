cimport cython
cimport numpy as cnp
from libc.stdint cimport int64_t

from streameval cimport native
from streameval.rows cimport recode as recoding
from streameval.rows.block cimport Block, Column, Layout
from streameval.rows.clock cimport Clock
from streameval.rows.context cimport Context
from streameval.rows.intmap cimport IntMap
from streameval.rows.recode cimport Recode
from streameval.summaries cimport group as grouping
from streameval.summaries cimport keyed
from streameval.summaries.group cimport Group
from streameval.summaries.keyed cimport Keyed
from streameval.summaries.summary cimport Summary, SummarySet

cdef double FADED
cdef Py_ssize_t PIECE, MANY
cdef cnp.ndarray NO_CELLS

cdef class Groups

cpdef Groups groups_of(Summary inner, fields)
cdef read_codes(data, Context context)

@cython.no_gc
cdef class Groups(Keyed):
    cpdef cnp.ndarray codes(self)
    cpdef Summary group(self, int64_t code, Summary reuse)
    cdef int put(self, int64_t code, Summary part) except -1
    cdef Summary unwindowed(self)
    cdef int64_t recoded(self, int64_t key, Recode recode) except? -1

@cython.no_gc
cdef class GroupObjects(Groups):
    cdef Layout layout
    cdef list by_code

    cdef void clear(self)
    cdef Summary part(self, int64_t key)
    @cython.locals(group=Group, found=Group)
    @cython.final
    cdef inline Group _group(self, int64_t key)
    cdef void drop(self, int64_t key)
    @cython.locals(part=Summary)
    cdef int fold(self, Block block, Py_ssize_t start, Py_ssize_t stop) except -1
    cdef int reserve(self, Block block, Py_ssize_t start, Py_ssize_t stop, bint weighted) except -1
    @cython.locals(part=Summary)
    cdef void scale(self, double factor)
    @cython.locals(part=Summary, alive=bint)
    cdef bint mark_keys(self, set live, Clock clock, double now) except -1
    cpdef cnp.ndarray codes(self)
    cpdef Summary group(self, int64_t code, Summary reuse)
    cdef int put(self, int64_t code, Summary part) except -1
    @cython.locals(result=Groups)
    cpdef Summary covered(self, Clock clock, double now)
    @cython.locals(n=Py_ssize_t, weight=double)
    cdef int _cover_rows(self, int64_t key, Groups result, int64_t first, int64_t last) except -1
    cdef int load_part(self, int64_t key, data, Context context) except -1

@cython.no_gc
cdef class GroupTable(Groups):
    cdef Py_ssize_t stride, size
    cdef IntMap places
    cdef SummarySet cursor
    cdef cnp.ndarray array, keys
    cdef double* data

    cdef void clear(self)
    @cython.locals(template=SummarySet, inner=object)
    cdef SummarySet _new_cursor(self)
    @cython.final
    cdef inline int64_t _place(self, int64_t code) except -1
    cdef int _make_room(self, Py_ssize_t size) except -1
    @cython.final
    cdef inline bint _holds(self, Py_ssize_t place) noexcept
    cdef int _locate(self, Block block, Py_ssize_t start, Py_ssize_t n, int64_t* places) except -1
    cdef int reserve(self, Block block, Py_ssize_t start, Py_ssize_t stop, bint weighted) except -1
    @cython.locals(only=int64_t[1])
    cdef int fold(self, Block block, Py_ssize_t start, Py_ssize_t stop) except -1
    @cython.locals(places=int64_t[512], end=Py_ssize_t, i=Py_ssize_t)
    cdef int _fold_pieces(self, Block block, Py_ssize_t start, Py_ssize_t stop) except -1
    cdef int visit(self, int64_t key, Block block, Py_ssize_t start, Py_ssize_t stop, int step) except -1
    @cython.locals(theirs=GroupTable)
    cdef int reserve_for(self, other, Recode recode) except -1
    @cython.locals(theirs=GroupTable)
    cpdef void merge(self, other, Recode recode)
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
