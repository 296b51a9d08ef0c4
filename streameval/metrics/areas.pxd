cimport cython
from libc cimport math

from streameval.summaries cimport bins as binning
from streameval.summaries.bins cimport Bins

cdef double NAN

@cython.locals(j=Py_ssize_t, right=double, doubt=double)
cpdef tuple roc_area(Bins bins)
cdef double unit_of(double total) noexcept
cpdef double average_precision(Bins bins, double row_weight) noexcept
cpdef double separation(Bins bins) noexcept
