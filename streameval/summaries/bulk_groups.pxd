cimport cython
cimport numpy as cnp
from libc.stdint cimport int64_t

from streameval cimport intrinsics, native
from streameval.intake.batch cimport Batch
from streameval.intake.source cimport Source
from streameval.kernels cimport losses, scatter, sums
from streameval.rows cimport block as blocks, recode as recoding
from streameval.summaries cimport bulk, moments
from streameval.summaries.bulk cimport Floats, NumberJob
from streameval.summaries.group_table cimport GroupTable
from streameval.summaries.summary cimport Summary, SummarySet

ctypedef int64_t* p_int64

cdef Py_ssize_t SPAN, STRIP, MOST_TASKS, CACHED
cdef Py_ssize_t SPARE, TRUTHS, PREDICTIONS, WEIGHTS, KEYS, PICKED, FOUND, PLACES, FIRSTS, STRIPS
cdef double LARGEST

@cython.locals(done=Py_ssize_t, runs=Summary)
cdef Py_ssize_t fold(Summary target, Batch batch) except -1
cdef Summary all_runs(Summary template, Batch batch)
@cython.locals(by=Source, job=GroupJob, groups=Py_ssize_t, span=object)
cdef Summary _runs_of(table, Batch batch, Py_ssize_t start, Py_ssize_t n)
@cython.locals(keys=p_int64, distinct=Py_ssize_t, once=Py_ssize_t, twice=Py_ssize_t, repeats=Py_ssize_t, i=Py_ssize_t)
cdef Py_ssize_t _estimate_groups(cnp.ndarray sample) noexcept
@cython.locals(i=Py_ssize_t)
cdef void _fetch(int64_t* items, Py_ssize_t n) noexcept nogil
cdef void _fetch_floats(Floats floats, Py_ssize_t start) noexcept nogil
cdef inline int64_t* _integers(double* scratch, Py_ssize_t strip) noexcept nogil

cdef class GroupJob(NumberJob):
    cdef Py_ssize_t span, capacity, each
    cdef int share_bits, slot_bits
    cdef bint outgrown
    cdef object runs, counts
    cdef int64_t* keys
    cdef int64_t* tables
    cdef int64_t* owners
    cdef int64_t* made

    cdef bint lay_out(self, GroupTable table, Batch batch) except -1
    @cython.locals(tasks=Py_ssize_t, rows=Py_ssize_t)
    cdef int divide(self, cnp.ndarray keys, Py_ssize_t groups, Py_ssize_t span) except -1
    @cython.locals(counters=p_int64, scratch=cython.p_double, owners=p_int64, cells=cython.p_double, found=p_int64, firsts=p_int64, given=p_int64, places=p_int64, lengths=p_int64, start=Py_ssize_t, stop=Py_ssize_t, runs=Py_ssize_t, keys=Py_ssize_t, n=Py_ssize_t, rows=Py_ssize_t, added=Py_ssize_t, opened=Py_ssize_t, i=Py_ssize_t, run=Py_ssize_t, at=int64_t, empty=int64_t)
    cdef void run(self, Py_ssize_t task, Py_ssize_t seat) noexcept nogil
    @cython.locals(found=p_int64, copy=p_int64, left=p_int64, bits=int)
    cdef Py_ssize_t _find(self, int64_t* keys, Py_ssize_t n, int64_t* counters, double* scratch) noexcept nogil
    @cython.locals(out=cython.p_double, values=cython.p_double)
    cdef double* _column(self, Floats floats, Py_ssize_t start, Py_ssize_t rows, Py_ssize_t n, double* scratch, Py_ssize_t strip) noexcept nogil
    @cython.locals(y=cython.p_double, p=cython.p_double, w=cython.p_double, terms=cython.p_double, spare=cython.p_double, own=cython.p_double, places=p_int64, firsts=p_int64, valid=bint, term=int, way=int, i=Py_ssize_t, part=Py_ssize_t)
    cdef bint _add_rows(self, Py_ssize_t start, Py_ssize_t rows, Py_ssize_t n, Py_ssize_t opened, double* cells, double* scratch) noexcept nogil
    @cython.locals(task=Py_ssize_t)
    cdef Summary coded(self, Batch batch)
