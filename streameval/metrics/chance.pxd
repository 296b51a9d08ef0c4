cimport cython
cimport numpy as cnp
from libc cimport math

from streameval cimport native

cdef double SERIES_FROM, NEGLIGIBLE

@cython.locals(total=double)
cpdef double expected_information(cnp.ndarray rows, cnp.ndarray columns, double n) except? -1
@cython.locals(step=int, x=double, chance=double, mass=double, total=double, likeliest=double)
cdef double _expected_term(double a, double b, double n) noexcept
cdef double _term(double x, double mean) noexcept
