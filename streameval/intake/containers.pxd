cimport cython

@cython.final
@cython.no_gc
@cython.freelist(2)
cdef class _Capsule:
    cdef object capsule

cpdef _torch(tensor)

cpdef bint on_gpu(data) except -1
