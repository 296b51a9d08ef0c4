cimport cython
cimport numpy as cnp
from libc.stdint cimport int64_t

from streameval cimport intrinsics, native
from streameval.intake.batch cimport Batch
from streameval.intake.source cimport Source
from streameval.kernels cimport losses, scatter, sums
from streameval.rows.keys cimport Keys
from streameval.rows.intmap cimport IntMap
from streameval.summaries cimport bulk, moments, summary
from streameval.summaries.bulk cimport NumberJob, p_int64
from streameval.summaries.group_table cimport GroupTable
from streameval.summaries.summary cimport Summary, SummarySet

cdef Py_ssize_t SPAN, STRIP, MOST_TASKS
cdef double LARGEST

@cython.locals(done=Py_ssize_t, by=Source)
cdef Py_ssize_t fold(Summary target, Batch batch) except -1

cdef class GroupJob(NumberJob):
    cdef Py_ssize_t groups, stride
    cdef int64_t* keys

    @cython.locals(table=GroupTable, tasks=Py_ssize_t, highest=object)
    cdef bint attempt(self, target, Batch batch, Py_ssize_t start, Py_ssize_t n) except -1
    @cython.locals(part=Summary)
    cdef bint _lay_out(self, GroupTable table) except -1
    @cython.locals(cells=cython.p_double, at=Py_ssize_t, stop=Py_ssize_t)
    cdef void run(self, Py_ssize_t task, Py_ssize_t seat) noexcept nogil
    @cython.locals(y=cython.p_double, p=cython.p_double, w=cython.p_double, terms=cython.p_double, spare=cython.p_double, own=cython.p_double, places=p_int64, keys=p_int64, valid=bint, term=int, way=int, i=Py_ssize_t, part=Py_ssize_t)
    cdef bint _scatter(self, Py_ssize_t at, Py_ssize_t n, double* cells, double* scratch) noexcept nogil
    @cython.locals(code=int64_t, row=Py_ssize_t, rows=double)
    cdef cnp.ndarray _codes(self, Keys keys, list categories)

@cython.locals(known=IntMap)
cdef int64_t _admit(Keys keys, list categories, Py_ssize_t key) except -2
