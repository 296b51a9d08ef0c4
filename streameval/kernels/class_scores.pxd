cimport cython
from libc.stdint cimport int32_t, int64_t, uint16_t, uint32_t

from streameval cimport intrinsics, kernels
from streameval.intrinsics cimport real
from streameval.kernels cimport elementary, sums

cdef double INF

@cython.locals(pattern=uint32_t)
cdef void from_bfloat(uint16_t* x, Py_ssize_t n, float* out) noexcept nogil
@cython.locals(lanes=real[32], top=real, other=real)
cdef inline real _extreme(real* x, Py_ssize_t classes, bint highest) noexcept nogil
@cython.locals(best=int32_t, found=int32_t, j=int32_t)
cdef inline int32_t _first(real* x, int32_t classes, real top) noexcept nogil
@cython.locals(rank=int32_t, j=int32_t, mine=real)
cdef inline int32_t _rank(real* x, int32_t classes, int32_t own) noexcept nogil
@cython.locals(group=Py_ssize_t, first=Py_ssize_t, count=Py_ssize_t, out=cython.p_double)
cdef void reduce(real* x, Py_ssize_t rows, Py_ssize_t classes, int64_t* own, int wanted, double* stats, Py_ssize_t stride, real* terms) noexcept nogil
@cython.locals(highest=real[32], found=real[32], top=real, score=real, column=real, first=int32_t, known=bint, grouped=Py_ssize_t)
cdef void _best(real* x, Py_ssize_t rows, Py_ssize_t classes, double* best, double* tops) noexcept nogil
@cython.locals(absent=double)
cdef void _of_truth(real* x, Py_ssize_t rows, Py_ssize_t classes, int64_t* own, int wanted, double* out, Py_ssize_t stride) noexcept nogil
@cython.locals(low=cython.p_double, few=bint)
cdef void _lowest(real* x, Py_ssize_t rows, Py_ssize_t classes, double* out, Py_ssize_t stride) noexcept nogil
cdef void _add_terms(real* x, Py_ssize_t rows, Py_ssize_t width, int wanted, double* out, Py_ssize_t stride) noexcept nogil
@cython.locals(top=real, start=Py_ssize_t, width=Py_ssize_t, best=Py_ssize_t)
cdef void _softmax(real* x, Py_ssize_t rows, Py_ssize_t classes, int wanted, double* out, Py_ssize_t stride, real* terms) noexcept nogil
