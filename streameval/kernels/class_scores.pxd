cimport cython
from libc.stdint cimport int32_t, int64_t, uint16_t, uint32_t

from streameval cimport intrinsics, kernels, native
from streameval.intrinsics cimport real
from streameval.kernels cimport elementary, sums

cdef double INF

@cython.locals(pattern=uint32_t)
cdef void from_bfloat(uint16_t* x, Py_ssize_t n, float* out) noexcept nogil
@cython.locals(lanes=real[32], low=real)
cdef inline real _lowest(real* x, Py_ssize_t classes) noexcept nogil
@cython.locals(score=real, risen=int32_t)
cdef inline void _challenge(real* scores, int32_t column, real* top, int32_t* best, Py_ssize_t lanes) noexcept nogil
@cython.locals(top=real[32], best=int32_t[32], some=real[16], highest=real, first=int32_t, found=int32_t, place=int32_t, j=int32_t, start=Py_ssize_t, at=Py_ssize_t)
cdef inline int32_t _best(real* x, int32_t classes) noexcept nogil
cdef inline bint _outranks(real score, real mine, bint is_later) noexcept nogil
@cython.locals(rank=int32_t, j=int32_t, mine=real)
cdef inline int32_t _rank(real* x, int32_t classes, int32_t own) noexcept nogil
@cython.locals(tiled=Py_ssize_t, row=Py_ssize_t, truth=int64_t)
cdef void reduce(real* x, Py_ssize_t rows, Py_ssize_t classes, int64_t* own, int wanted, double* stats, Py_ssize_t stride, real* terms) noexcept nogil
cdef void best_columns(double* stats, Py_ssize_t rows, int64_t* out) noexcept nogil
@cython.locals(top=real, best=Py_ssize_t, absent=double, start=Py_ssize_t, width=Py_ssize_t)
cdef void _row(real* x, Py_ssize_t classes, int64_t own, int wanted, double* out, Py_ssize_t stride, real* terms) noexcept nogil
@cython.locals(cell=Py_ssize_t)
cdef inline void _prefetch(real* x, Py_ssize_t n) noexcept nogil
cdef inline void _add_terms(real* x, Py_ssize_t n, int wanted, double* out, Py_ssize_t stride) noexcept nogil
cdef inline void _exp(real* x, double shift, Py_ssize_t n, real* out) noexcept nogil
@cython.locals(four=real[128], start=Py_ssize_t, first=Py_ssize_t)
cdef inline void _transpose(real* x, Py_ssize_t classes, real* tile) noexcept nogil
@cython.locals(top=real[32], best=int32_t[32], low=real[32], score=real, highest=real, undefined=real, column=int32_t, columns=int32_t, never=real)
cdef void _tile(real* x, Py_ssize_t classes, int64_t* own, int wanted, double* out, Py_ssize_t stride, real* tile) noexcept nogil
@cython.locals(mine=real[32], place=real[32], ranks=double[32], column=real, ahead=bint)
cdef inline void _tile_truth(real* tile, Py_ssize_t classes, int64_t* own, int wanted, double* out, Py_ssize_t stride) noexcept nogil
@cython.locals(totals=double[32], squares=double[32], wide=double)
cdef inline void _tile_sums(real* tile, Py_ssize_t classes, double* out, Py_ssize_t stride) noexcept nogil
