cimport cython

from streameval cimport native

cdef Py_ssize_t COPY_UP_TO
cdef object FROM_BUFFER
cdef dict _dtypes
cdef list _plain_type

@cython.final
@cython.no_gc
@cython.freelist(2)
cdef class _Capsule:
    cdef object capsule

@cython.locals(address=size_t, offset=size_t)
cdef size_t _address(tensor) except? 1

@cython.locals(address=size_t, size=Py_ssize_t)
cpdef to_array(tensor)
