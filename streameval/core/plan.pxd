cimport cython

from streameval cimport native
from streameval.core.formula cimport Formula
from streameval.core.state cimport State

cdef Py_ssize_t MOST_PLANS, LONGEST_KEY
cdef dict _plans

@cython.final
cdef class Plan:
    cdef readonly object options, schema, template
    cdef readonly Formula formula
    cdef dict attributes
    cdef bint is_unary

cdef class Planned:
    cdef readonly Plan _plan
    cdef readonly Formula _formula
    cdef readonly bint _is_member
    cdef State _held
    cdef list _token

    cpdef void _follow(self, Plan plan)
    @cython.locals(state=State)
    @cython.final
    cdef State _begin(self)
    @cython.final
    cdef list _tokens(self)
    @cython.locals(other=Planned, seen=set)
    cpdef list _states_of(self, tuple others)

@cython.locals(inner=Planned, as_built=bint)
cdef bint _add_to_key(list key, value) except -1

@cython.final
cdef class Planner:
    cdef object kind, init
    cdef Plan bare

    @cython.locals(plan=Plan, plain=bint)
    cdef void start(self, Planned target, tuple args, dict keywords)
    cdef int keep(self, tuple key, Planned target, bint is_default) except -1
