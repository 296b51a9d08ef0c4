cimport cython
cimport numpy as cnp
from libc.stdint cimport int64_t, uint16_t

from streameval cimport intrinsics, kernels, native
from streameval.kernels cimport class_scores, sums
from streameval.kernels.threads cimport Job

ctypedef int64_t* p_int64

cdef Py_ssize_t TASK_ITEMS, SINGLE_FROM

cdef class ScoreJob(Job):
    cdef Py_ssize_t rows, classes, step, part
    cdef int wanted, size
    cdef bint widens
    cdef double* f64
    cdef float* f32
    cdef uint16_t* bits
    cdef int64_t* own
    cdef double* stats

    @cython.locals(widened=Py_ssize_t, part=Py_ssize_t)
    cdef cnp.ndarray statistics(self, cnp.ndarray values, Py_ssize_t start, Py_ssize_t rows, Py_ssize_t classes, int64_t* own, int wanted)
    @cython.locals(first=Py_ssize_t, stop=Py_ssize_t)
    cdef void run(self, Py_ssize_t task, Py_ssize_t seat) noexcept nogil
    @cython.final
    @cython.locals(own=p_int64, out=cython.p_double, doubles=cython.p_double, singles=cython.p_float)
    cdef void _reduce(self, Py_ssize_t first, Py_ssize_t n, double* terms) noexcept nogil
