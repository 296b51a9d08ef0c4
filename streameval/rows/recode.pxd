cimport cython
cimport numpy as cnp
from libc.stdint cimport int64_t

from streameval cimport native

@cython.final
cdef class Recode:
    cdef dict arrays
    cdef cnp.ndarray classes, keys
    cdef double present, seconds
    cdef int64_t present_pane, panes

    cdef void set_back(self, double present, double seconds, int64_t present_pane, int64_t panes) noexcept
    cdef int64_t code(self, str codebook, int64_t code) except? -1
    cdef int64_t label(self, int64_t code) noexcept
    cdef int64_t key(self, int64_t code) noexcept
    cdef double time(self, double t) noexcept
    cdef int64_t pane(self, int64_t pane) noexcept

cdef Recode SAME
