cimport cython

from streameval.core.counting cimport Counting
from streameval.core.formula cimport Formula
from streameval.rows cimport codec, context_codec, recode as recoding
from streameval.rows.context cimport Context
from streameval.rows.recode cimport Recode
from streameval.summaries.summary cimport Summary, SummarySet

@cython.final
cdef class State(Counting):
    cdef void become(self, State other) noexcept
    cpdef void replace(self, State other)
    cdef void _catch_up(self)
    @cython.locals(source=State, current=State)
    cdef State _current(self)
    cdef read(self, Formula formula, now)
    cpdef Summary covered(self, now)
    cpdef State copy(self)
    cdef State _copy(self)
    cdef State without_join(self)
    cpdef State extract(self, schema, Summary template, list parts)
    @cython.locals(source=SummarySet, target=SummarySet, mine=object, theirs=object)
    cpdef State select(self, schema, Summary template, tuple slots)
    @cython.locals(other=State, merged=State)
    cpdef bint merge(self, list others, bint are_copies) except -1
    cdef void _absorb(self, State other)
    @cython.locals(state=State)
    cpdef dict dump(self)
