cimport cython
from libc cimport math

from streameval.rows.block cimport Block
from streameval.summaries.totals cimport Total

cdef double INF

cdef double far_deviance(double y, double p, double power)

@cython.no_gc
cdef class TweedieLoss(Total):
    cdef int terms(self, Block block, Py_ssize_t start, Py_ssize_t n) except -1
    cdef void _other_powers(self, Block block, Py_ssize_t start, Py_ssize_t n)
