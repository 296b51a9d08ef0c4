cimport cython
cimport numpy as cnp
from libc.stdint cimport int64_t

from streameval cimport native
from streameval.rows cimport recode as recoding
from streameval.rows.block cimport Block, Column, Layout
from streameval.rows.clock cimport Clock
from streameval.rows.context cimport Context
from streameval.rows.recode cimport Recode
from streameval.summaries cimport group as grouping
from streameval.summaries cimport groups, keyed
from streameval.summaries.group cimport Group
from streameval.summaries.group_table cimport GroupTable
from streameval.summaries.groups cimport Groups
from streameval.summaries.keyed cimport Keyed
from streameval.summaries.summary cimport Summary

cpdef Groups groups_of(Summary inner, fields)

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
    cdef Summary unwindowed(self)
    @cython.locals(result=Groups)
    cpdef Summary covered(self, Clock clock, double now)
    @cython.locals(n=Py_ssize_t, weight=double)
    cdef int _cover_rows(self, int64_t key, Groups result, int64_t first, int64_t last) except -1
    cdef int load_part(self, int64_t key, data, Context context) except -1
