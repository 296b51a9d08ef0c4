cimport cython
cimport numpy as cnp
from libc.stdint cimport int64_t

from streameval cimport native
from streameval.rows cimport codec
from streameval.summaries cimport bins as binning, pairs
from streameval.summaries.bins cimport Bins

cdef int64_t HALF_INFINITY

@cython.locals(signs=int64_t, half=int64_t)
cdef bint are_keys(cnp.ndarray array) noexcept
@cython.locals(valid=bint)
cdef bint are_weights(cnp.ndarray array, double least) noexcept
cdef dict dump(Bins bins)
cdef Bins load(data, double max_bins)
