cimport cython

from streameval cimport native

cdef object FROM_DLPACK
cdef list _torch

@cython.final
@cython.no_gc
@cython.freelist(2)
cdef class _Capsule:
    cdef object capsule

cdef bint _has_memory(tensor, size_t address) except -1
cpdef to_array(tensor)
