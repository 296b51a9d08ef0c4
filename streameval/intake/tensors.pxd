cimport cython

cdef object FROM_DLPACK
cdef list _torch

@cython.final
@cython.no_gc
@cython.freelist(2)
cdef class _Capsule:
    cdef object capsule

@cython.locals(address=size_t, offset=size_t)
cdef size_t _address(tensor) except? 1

@cython.locals(address=size_t)
cpdef to_array(tensor)
