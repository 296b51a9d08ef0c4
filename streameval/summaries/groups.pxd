cimport cython
cimport numpy as cnp
from libc.stdint cimport int64_t

from streameval.rows.context cimport Context
from streameval.rows.recode cimport Recode
from streameval.summaries.keyed cimport Keyed
from streameval.summaries.summary cimport Summary

cdef double FADED

cdef read_codes(data, Context context)

@cython.no_gc
cdef class Groups(Keyed):
    cpdef cnp.ndarray codes(self)
    cpdef Summary group(self, int64_t code, Summary reuse)
    cdef int put(self, int64_t code, Summary part) except -1
    cdef int64_t recoded(self, int64_t key, Recode recode) except? -1
