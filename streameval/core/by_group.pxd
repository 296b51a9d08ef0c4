cimport cython
cimport numpy as cnp
from libc.stdint cimport int64_t

from streameval cimport native
from streameval.core cimport _dicts
from streameval.core.formula cimport Formula
from streameval.core.state cimport State
from streameval.kernels cimport scatter
from streameval.rows cimport recode as recoding
from streameval.rows.keys cimport Keys
from streameval.rows.context cimport Context
from streameval.rows.recode cimport Recode
from streameval.summaries.group_table cimport GroupTable
from streameval.summaries.groups cimport Groups
from streameval.summaries.summary cimport Summary

cdef Py_ssize_t AHEAD

cdef class ByGroup(Formula):
    @cython.locals(groups=Groups, formula=Formula, part=Summary, codes=cnp.ndarray, result=dict, integers=cnp.ndarray, i=Py_ssize_t, whole=int64_t)
    cpdef value(self, summary, Context context)

@cython.locals(table=GroupTable, place=int64_t[1])
cdef inline Summary _group_at(Groups groups, cnp.ndarray codes, Py_ssize_t i, Summary reuse)
@cython.locals(part=Summary, formula=Formula, codes=cnp.ndarray, rows=cnp.ndarray, values=cnp.ndarray, n=Py_ssize_t)
cpdef tuple tabulate(Groups groups, list formulas, Context context)
@cython.locals(part=Summary, codes=cnp.ndarray)
cpdef Summary pooled(Groups groups)
cpdef State regrouped(State source, tuple names, list keys)
