cimport cython

from streameval.intake cimport row_reader
from streameval.core.formula cimport Formula
from streameval.core.state cimport Ledger

cdef class Engine:
    cdef readonly Ledger _ledger
    cdef readonly Formula _formula
    cdef readonly bint _is_member

    cpdef void _wire(self, Ledger ledger, Formula formula, bint is_member)
    @cython.final
    cdef inline int _update(self, y_true, y_pred, w, t, by) except -1

cdef class UnaryEngine(Engine):
    pass
