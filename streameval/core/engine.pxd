cimport cython

from streameval.rows cimport scalars
from streameval.core.formula cimport Formula
from streameval.core.state cimport State

cdef class Engine:
    cdef readonly State _state
    cdef readonly Formula _formula
    cdef readonly bint _is_member
    cdef bint _is_unary

    cpdef void _wire(self, State state, Formula formula, bint is_member)
    @cython.final
    cdef inline int _update(self, y_true, y_pred, w, t, by, extras) except -1

cdef class UnaryEngine(Engine):
    pass
