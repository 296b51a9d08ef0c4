cimport cython
cimport numpy as cnp
from libc.stdint cimport int64_t, uint8_t

from streameval cimport intrinsics, kernels, native
from streameval.intake.batch cimport Batch
from streameval.intake.source cimport Source
from streameval.intrinsics cimport label, real
from streameval.kernels cimport losses, sums
from streameval.kernels.threads cimport Job
from streameval.rows.block cimport Block, Column
from streameval.rows.codebook cimport Codebook
from streameval.summaries cimport summary
from streameval.summaries.keyed cimport Columns
from streameval.summaries.moments cimport CoMoments, Moments
from streameval.summaries.summary cimport Summary, SummarySet
from streameval.summaries.totals cimport PairTotal

cdef Py_ssize_t SPAN, TASK, MOST_COLUMNS, MOST_LABELS
cdef int SUM, COUNT, LARGEST_TERM, MOMENTS, CO_MOMENTS
cdef double LARGEST

@cython.locals(done=bint)
cdef bint fold(Summary target, Batch batch, Block block, Py_ssize_t start, Py_ssize_t stop) except -1
cdef _array(Source source, Py_ssize_t n)

@cython.final
cdef class Floats:
    cdef bint single
    cdef Py_ssize_t step
    cdef float* f32
    cdef double* f64

    cdef bint point(self, Job job, Source source, Py_ssize_t n, Py_ssize_t start) except -1
    @cython.locals(singles=cython.p_float, doubles=cython.p_double)
    cdef double* doubles(self, Py_ssize_t at, Py_ssize_t n, double* spare) noexcept nogil

cdef class NumberJob(Job):
    cdef Floats y, p, w
    cdef Py_ssize_t n, width, strip, strips, parts, size
    cdef int64_t cost
    cdef bint weighted, unbounded, refused, uneven
    cdef double y_low, y_high, p_low, p_high
    cdef cnp.ndarray array, recipes, parameters
    cdef int64_t* recipe
    cdef double* a
    cdef double* results
    cdef double* ones

    @cython.locals(template=SummarySet, by_column=bint)
    cdef bint attempt(self, target, Batch batch, Py_ssize_t start, Py_ssize_t n) except -1
    cdef bint _aim(self, Batch batch, Py_ssize_t start) except -1
    @cython.locals(total=PairTotal, moments=Moments, term=int, way=int, size=Py_ssize_t)
    cdef bint _describe(self, list parts) except -1
    @cython.locals(strip=Py_ssize_t)
    cdef void run(self, Py_ssize_t task, Py_ssize_t seat) noexcept nogil
    @cython.locals(at=Py_ssize_t, n=Py_ssize_t, out=cython.p_double, w=cython.p_double, y=cython.p_double, p=cython.p_double, y32=cython.p_float, p32=cython.p_float)
    cdef bint _run_strip(self, Py_ssize_t strip, double* scratch) noexcept nogil
    @cython.locals(summaries=SummarySet, total=PairTotal, part=object)
    cdef void _absorb(self, target, Py_ssize_t column)

@cython.locals(spare=cython.p_double, out=cython.p_double, checked=bint, weighted=bint, largest=double, term=int, way=int)
cdef bint _reduce(NumberJob job, real* y, real* p, double* w, Py_ssize_t n, double* results, double* terms) noexcept nogil

ctypedef int64_t* p_int64
ctypedef uint8_t* p_uint8

cdef class LabelJob(Job):
    cdef Py_ssize_t start, stop, cells, classes, most
    cdef int shift
    cdef bint bytes, refused
    cdef cnp.ndarray array
    cdef uint8_t* y8
    cdef uint8_t* p8
    cdef int64_t* y
    cdef int64_t* p
    cdef int64_t* tables

    @cython.locals(labels=Py_ssize_t, step=Py_ssize_t)
    cdef bint attempt(self, target, Batch batch, Block block, Py_ssize_t start, Py_ssize_t n) except -1
    @cython.locals(table=p_int64, y=p_int64, p=p_int64, y8=p_uint8, p8=p_uint8, n=Py_ssize_t, at=Py_ssize_t, strip=Py_ssize_t, small=bint)
    cdef void run(self, Py_ssize_t task, Py_ssize_t seat) noexcept nogil
    @cython.locals(summaries=SummarySet, column=Column, codebook=Codebook, n=Py_ssize_t, count=int64_t, shift=int)
    cdef bint _absorb(self, target, Batch batch, Block block) except -1

@cython.locals(truth=int64_t, prediction=int64_t)
cdef bint _count(LabelJob job, label* y, label* p, Py_ssize_t n, int64_t* cells, int64_t* table) noexcept nogil
