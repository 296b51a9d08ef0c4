cimport cython
cimport numpy as cnp
from libc.stdint cimport int64_t

from streameval cimport native
from streameval.core cimport _dicts
from streameval.core.formula cimport Formula
from streameval.core.state cimport State
from streameval.rows cimport codebook, recode as recoding
from streameval.rows.keys cimport Keys
from streameval.rows.context cimport Context
from streameval.rows.recode cimport Recode
from streameval.summaries.groups cimport Groups
from streameval.summaries.summary cimport Summary

cdef class ByGroup(Formula):
    @cython.locals(groups=Groups, formula=Formula, part=Summary, codes=cnp.ndarray, result=dict, floats=cnp.ndarray, integers=cnp.ndarray, others=list, i=Py_ssize_t, whole=int64_t)
    cpdef value(self, summary, Context context)

cdef cnp.ndarray _codes_of(Groups groups)
cdef cnp.ndarray sorting(cnp.ndarray codes, Context context)
@cython.locals(part=Summary, formula=Formula, codes=cnp.ndarray, rows=cnp.ndarray, values=cnp.ndarray, n=Py_ssize_t)
cpdef tuple tabulate(Groups groups, list formulas, Context context)
@cython.locals(part=Summary)
cpdef Summary pooled(Groups groups)
cpdef State regrouped(State source, tuple names, list keys)
