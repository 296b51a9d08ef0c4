cimport cython
from libc.stdint cimport int64_t

from streameval cimport native
from streameval.rows.context cimport Context
from streameval.summaries.summary cimport Summary, SummarySet

@cython.locals(part=Summary)
cpdef void restate(int64_t rows, dict states, SummarySet scratch, Context before, Context draft)
