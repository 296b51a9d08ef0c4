cimport cython

from streameval.rows cimport scalars
from streameval.core.plan cimport Planned
from streameval.core.state cimport State

cdef class Engine(Planned):
    @cython.locals(state=State)
    @cython.final
    cdef inline int _update(self, y_true, y_pred, w, t, by, extras) except -1

cdef class UnaryEngine(Engine):
    pass
