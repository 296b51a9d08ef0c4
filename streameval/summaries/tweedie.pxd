cimport cython

from streameval cimport kernels
from streameval.summaries.totals cimport PairTotal

@cython.no_gc
cdef class TweedieLoss(PairTotal):
    pass
