cimport cython
cimport numpy as cnp
from libc cimport math

from streameval cimport native
from streameval.intake cimport vectors
from streameval.rows.block cimport Block, Column

cdef Py_ssize_t LINEAR_GAIN, EXPONENTIAL_GAIN, AVERAGE_PRECISION, RECIPROCAL_RANK, HIT, PRECISION, RECALL
cdef double LOWEST_RETRIEVED, LN2

cdef double gain(double relevance, Py_ssize_t measure) noexcept
@cython.locals(rank=Py_ssize_t, half=Py_ssize_t)
cdef Py_ssize_t count_above(double* ascending, Py_ssize_t end, Py_ssize_t n, double score) noexcept

@cython.final
cdef class Query:
    cdef Column ordered, best, starts, sizes, hits, shared, found, found_scores, found_ranks
    cdef cnp.ndarray discounts
    cdef Py_ssize_t depth, n, ordered_end, best_end, n_relevant, n_found, n_ties
    cdef bint tied

    cdef int make_room(self, Block block, Py_ssize_t rows, Py_ssize_t width) except -1
    @cython.locals(found=Py_ssize_t)
    cdef void find(self, double* scores, Py_ssize_t at, double* truth, Py_ssize_t truth_at, Py_ssize_t n) noexcept
    cdef void find_one(self, double score, Py_ssize_t n) noexcept
    cdef double _lowest(self, Py_ssize_t n) noexcept
    @cython.locals(depth=Py_ssize_t, rank=Py_ssize_t, tied=bint)
    cdef void rank(self, Py_ssize_t n) noexcept
    @cython.locals(depth=Py_ssize_t, rank=Py_ssize_t, ties=Py_ssize_t, size=Py_ssize_t)
    cdef void _list_ties(self) noexcept
    cdef double value(self, Py_ssize_t measure, Py_ssize_t k) noexcept
    @cython.locals(start=Py_ssize_t, size=Py_ssize_t, rank=Py_ssize_t)
    cdef void _share_discounts(self, Py_ssize_t k) noexcept
    @cython.locals(rank=Py_ssize_t)
    cdef double _ndcg(self, Py_ssize_t measure, Py_ssize_t k, double* shared) noexcept
    @cython.locals(above=Py_ssize_t, i=Py_ssize_t, others=double)
    cdef double _precisions_at_hits(self, Py_ssize_t k) noexcept
    @cython.locals(i=Py_ssize_t)
    cdef double _first_hit(self, Py_ssize_t k, bint reciprocal) noexcept
    cdef double _hits_within(self, Py_ssize_t k) noexcept
