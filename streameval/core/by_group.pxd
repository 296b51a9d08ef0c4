cimport cython
cimport numpy as cnp

from streameval cimport native
from streameval.core.formula cimport Formula
from streameval.rows cimport recode as recoding
from streameval.rows.context cimport Context
from streameval.summaries.groups cimport Groups
from streameval.summaries.summary cimport Summary

cpdef cnp.ndarray in_order(Groups groups, Context context)

cdef class ByGroup(Formula):
    @cython.locals(groups=Groups, formula=Formula, part=Summary, keys=list, values=dict)
    cpdef value(self, summary, Context context)

@cython.locals(part=Summary, held=Summary, formula=Formula, rows=cnp.ndarray, weights=cnp.ndarray, values=cnp.ndarray)
cpdef tuple tabulate(Groups groups, cnp.ndarray codes, list formulas, Context context)
@cython.locals(part=Summary)
cpdef Summary pooled(Groups groups)
