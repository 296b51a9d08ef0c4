cimport cython

from streameval.rows cimport scalars
from streameval.core.plan cimport Planned
from streameval.core.state cimport State

cdef object NO_SCALE, NO_SQUARED_SCALE, NO_UNIT

cdef dict extras_of(scale, squared_scale, unit)

cdef class Engine(Planned):
    @cython.locals(state=State)
    @cython.final
    cdef inline int _update(self, y_true, y_pred, w, t, by, extras) except -1

cdef class UnaryEngine(Engine):
    pass
