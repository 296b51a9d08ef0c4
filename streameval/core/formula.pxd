cimport cython
from libc cimport math
from libc.stdint cimport int64_t

from streameval.rows.context cimport Context
from streameval.summaries.moments cimport Moments
from streameval.summaries.summary cimport SummarySet
from streameval.summaries.totals cimport Total

cdef double NAN

cdef class Formula:
    cdef readonly tuple summaries, args, slots
    cdef Py_ssize_t first, second

    cpdef void _place(self, tuple slots)
    cpdef list parts(self, summary)
    cpdef value(self, summary, Context context)

cdef class Average(Formula):
    cdef bint root

    @cython.locals(rows=SummarySet, total=Total)
    cpdef value(self, summary, Context context)

cdef class AverageOrInfinite(Formula):
    @cython.locals(rows=SummarySet, total=Total, infinite=Total)
    cpdef value(self, summary, Context context)

cdef class Quotient(Formula):
    cdef double factor

    @cython.locals(rows=SummarySet, top=Total, bottom=Total)
    cpdef value(self, summary, Context context)

cdef class Explained(Formula):
    cdef int64_t features

    @cython.locals(rows=SummarySet, residuals=Total, truths=Moments)
    cpdef value(self, summary, Context context)

cdef class Computed(Formula):
    cpdef value(self, summary, Context context)

cdef class Named(Formula):
    @cython.locals(formula=Formula)
    cpdef value(self, summary, Context context)
