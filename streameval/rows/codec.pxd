cimport cython
cimport numpy as cnp
from libc cimport math

from streameval cimport native

cdef object MAX_COUNT, FROM_BUFFER
cdef bint SWAPS_BYTES

cpdef void require(bint holds, what)
cpdef field(data, name, kind)
cpdef write_real(double value)
cpdef read_real(value)
@cython.locals(values=cnp.ndarray, missing=bint)
cpdef read_array(data, name, dtype)
cpdef as_json(data)
