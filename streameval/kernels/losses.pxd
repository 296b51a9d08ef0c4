cimport cython
from libc cimport math

from streameval cimport intrinsics, kernels
from streameval.intrinsics cimport real
from streameval.kernels cimport elementary, sums

cdef double INF

cdef inline double _error(double y, double p) noexcept nogil
@cython.locals(error=double, size=double)
cdef inline void _simple_terms(int term, double a, real* y, real* p, Py_ssize_t n, double* out) noexcept nogil
cdef double _joined(double* x) noexcept nogil
@cython.locals(lanes=double[32], sizes=real[32], some=double[32])
cdef inline void _add_lanes(int term, double a, real* y, real* p, double* w, bint weighted, bint checks, Py_ssize_t n, double* out) noexcept nogil
@cython.locals(found=double[2], result=double, size=double, whole=Py_ssize_t, checks=bint, implied=bint)
cdef double total(int term, double a, real* y, real* p, double* w, bint weighted, double largest, Py_ssize_t n, double* out, double* spare) noexcept nogil
cdef void terms(int term, double a, real* y, real* p, Py_ssize_t n, double* out, double* spare) noexcept nogil
@cython.locals(truth=double[1], prediction=double[1], out=double[1], spare=double[1])
cdef double term_of(int term, double a, double y, double p) noexcept nogil
@cython.locals(smaller=double)
cdef void _squared_log(real* y, real* p, Py_ssize_t n, double* out) noexcept nogil
@cython.locals(smaller=double)
cdef void _tweedie(double power, real* y, real* p, Py_ssize_t n, double* out, double* spare) noexcept nogil
@cython.locals(truth=double, prediction=double, root=double, gap=double)
cdef void _tweedie_of_roots(real* y, real* p, Py_ssize_t n, double* out) noexcept nogil
@cython.locals(near=bint, excess=double)
cdef void _other_powers(double power, real* y, real* p, Py_ssize_t n, double* out, double* size) noexcept nogil
cdef double _far_deviance(double y, double p, double power) noexcept nogil
