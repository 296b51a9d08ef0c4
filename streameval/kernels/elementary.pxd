cimport cython
from libc cimport math
from libc.stdint cimport uint32_t, uint64_t

from streameval cimport intrinsics

@cython.locals(pattern=uint64_t)
cdef inline double _log_plus(double x, double shift, double rest) noexcept nogil
cdef inline double _exp_minus(double x, double less) noexcept nogil
cdef inline double _two_to(double k) noexcept nogil

@cython.locals(tiny=bint)
cdef void log(double* x, Py_ssize_t n) noexcept nogil
cdef void log1p(double* x, Py_ssize_t n) noexcept nogil
cdef void exp(double* x, Py_ssize_t n) noexcept nogil
cdef void expm1(double* x, Py_ssize_t n) noexcept nogil
@cython.locals(floor=cython.float, per_log2=cython.float, rounder=cython.float, one=cython.float, c1=cython.float, c2=cython.float, c3=cython.float, c4=cython.float, c5=cython.float, r=cython.float, power=cython.float, pattern=uint32_t)
cdef void exp32(float* x, float shift, Py_ssize_t n, float* out) noexcept nogil
