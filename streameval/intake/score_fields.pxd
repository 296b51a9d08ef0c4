cimport cython
from libc.stdint cimport int64_t

from streameval cimport intrinsics, kernels
from streameval.intake.labels cimport Classified
from streameval.kernels cimport class_scores as kernel, elementary, sums
from streameval.rows.block cimport Block, Column

cdef double HIGHEST

cdef class ScoreFields(Classified):
    cdef object fields
    cdef int wanted
    cdef bint probabilities, sums_to_one, ranks, logits, binary, keeps_matrix
    cdef double slack, sum_slack
    cdef Column values, terms, stats, codes
    cdef Column truth, score, pred_code, pred_positive, p_true, brier_term, confidence, hit, rank
    cdef Block target

    cdef int aim(self, Block block) except -1
    @cython.final
    cdef void _look_up_fields(self, Block block)
    cdef int reserve(self, Py_ssize_t items, Py_ssize_t rows) except -1
    cdef void reduce(self, double* x, Py_ssize_t rows, Py_ssize_t classes, int64_t* own) noexcept
    @cython.locals(right=bint)
    cdef void take_side(self, Py_ssize_t row, double* stats, Py_ssize_t stride, Py_ssize_t own, bint positive, Py_ssize_t k) noexcept
    @cython.locals(top=cython.p_double, low=cython.p_double, total=cython.p_double)
    @cython.final
    cdef inline bint _are_probabilities(self, double* stats, Py_ssize_t stride, Py_ssize_t n) noexcept
    @cython.locals(top=cython.p_double)
    cdef flaw(self, double* stats, Py_ssize_t stride, Py_ssize_t n)
    @cython.locals(ranks=cython.p_double)
    cdef void fill(self, Py_ssize_t first, Py_ssize_t n, double* stats, int64_t* own) noexcept
    @cython.locals(top=cython.p_double, mine=cython.p_double, squares=cython.p_double, p_true=cython.p_double, total=cython.p_double, terms=cython.p_double)
    @cython.final
    cdef void _fill_probabilities(self, Py_ssize_t first, Py_ssize_t n, double* stats, int64_t* own) noexcept
    cdef ranked(self, scores)
