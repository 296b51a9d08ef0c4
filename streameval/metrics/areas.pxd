cimport cython
from libc cimport math

from streameval.core.formula cimport Formula
from streameval.rows.context cimport Context
from streameval.summaries cimport summary
from streameval.summaries.bins cimport Bins
from streameval.summaries.histogram cimport Histogram
from streameval.summaries.summary cimport SummarySet

cdef double NAN

cdef class BinaryAUC(Formula):
    @cython.locals(rows=SummarySet, histogram=Histogram)
    cpdef value(self, summary, Context context)

@cython.locals(area=double[2], found=double[2], taken=double[2])
cpdef double average_precision(Bins bins, double lone_weight) noexcept
@cython.locals(up=double[2], down=double[2])
cpdef double separation(Bins bins) noexcept
