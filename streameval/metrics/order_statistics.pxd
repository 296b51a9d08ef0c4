cimport cython

from streameval cimport native
from streameval.core.formula cimport Formula
from streameval.rows.context cimport Context
from streameval.summaries.bins cimport Bins
from streameval.summaries.histogram cimport Histogram
from streameval.summaries.summary cimport SummarySet

cdef double NAN

@cython.locals(own=bint, i=Py_ssize_t, j=Py_ssize_t, first=Py_ssize_t, second=Py_ssize_t)
cdef tuple _places(Bins bins, order, double q)
@cython.locals(first=Py_ssize_t, second=Py_ssize_t)
cdef double _bound(Bins bins, double q, Py_ssize_t end) except? -1
cpdef tuple bounds(Bins bins, double q)

cdef class Quantile(Formula):
    cdef double q

    @cython.locals(rows=SummarySet, histogram=Histogram, first=Py_ssize_t, second=Py_ssize_t, inside=double)
    cpdef value(self, summary, Context context)
