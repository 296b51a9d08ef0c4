cimport cython
from libc cimport math

from streameval.summaries cimport bins as binning, summary
from streameval.summaries.bins cimport Bins

cdef double NAN

@cython.locals(j=Py_ssize_t, right=double[2], below=double[2])
cpdef tuple roc_area(Bins bins)
cdef double unit_of(double total) noexcept
@cython.locals(area=double[2], found=double[2], taken=double[2])
cpdef double average_precision(Bins bins, double lone_weight) noexcept
@cython.locals(up=double[2], down=double[2])
cpdef double separation(Bins bins) noexcept
