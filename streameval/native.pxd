cimport numpy as cnp
from libc.stdint cimport int64_t

cdef extern from "Python.h":
    unsigned long thread_id "PyThread_get_thread_ident" ()
    int check_signals "PyErr_CheckSignals" () except -1

cdef extern from *:
    """
    /* An int of one digit, read without a call. */
    static inline Py_ssize_t streameval_small_int(PyObject *value) {
        PyLongObject *whole = (PyLongObject *)value;
        if (!PyLong_CheckExact(value)) return -1;
    #if PY_VERSION_HEX >= 0x030C0000
        Py_ssize_t small_value = PyUnstable_Long_IsCompact(whole) ? PyUnstable_Long_CompactValue(whole) : -1;
        return small_value < 0 ? -1 : small_value;
    #else
        return (size_t)Py_SIZE(value) > 1 ? -1 : Py_SIZE(value) * (Py_ssize_t)whole->ob_digit[0];
    #endif
    }
    """
    Py_ssize_t small_int "streameval_small_int" (object value) noexcept

cdef inline size_t lent_address(cnp.ndarray array) noexcept:
    return 0 if cnp.PyArray_CHKFLAGS(array, cnp.NPY_ARRAY_OWNDATA) else <size_t>cnp.PyArray_DATA(array)

cdef inline bytes bytes_at(size_t address, Py_ssize_t size):
    return (<char*>address)[:size]

cdef inline bint is_compiled() noexcept nogil:
    return True

cdef inline bint zeroes_fields() noexcept:
    return True

cdef inline double* f64(cnp.ndarray array, Py_ssize_t start) noexcept:
    return <double*>cnp.PyArray_DATA(array) + start

cdef inline int64_t* i64(cnp.ndarray array, Py_ssize_t start) noexcept:
    return <int64_t*>cnp.PyArray_DATA(array) + start

cdef inline float* f32(cnp.ndarray array, Py_ssize_t start) noexcept:
    return <float*>cnp.PyArray_DATA(array) + start

cdef inline bint holds_f32(cnp.ndarray array) noexcept:
    return cnp.PyArray_TYPE(array) == cnp.NPY_FLOAT and cnp.PyArray_ISCARRAY_RO(array)

cdef inline bint holds_f64(cnp.ndarray array) noexcept:
    return cnp.PyArray_TYPE(array) == cnp.NPY_DOUBLE and cnp.PyArray_ISCARRAY_RO(array)

cdef inline bint holds_i64(cnp.ndarray array) noexcept:
    return cnp.PyArray_TYPE(array) == cnp.NPY_INT64 and cnp.PyArray_ISCARRAY_RO(array)

cdef inline Py_ssize_t step_of(cnp.ndarray array) noexcept:
    cdef Py_ssize_t size = 4 if cnp.PyArray_TYPE(array) == cnp.NPY_FLOAT else 8
    if size == 8 and cnp.PyArray_TYPE(array) != cnp.NPY_DOUBLE:
        return 0
    if cnp.PyArray_NDIM(array) != 1 or not cnp.PyArray_ISBEHAVED_RO(array):
        return 0
    return 0 if cnp.PyArray_STRIDE(array, 0) % size else cnp.PyArray_STRIDE(array, 0) // size

cdef inline void lock() noexcept:
    pass

cdef inline void unlock() noexcept:
    pass

cdef extern from *:
    """
    #if defined(__GNUC__)
    /* Without the empty statement, GCC drops every call of a function that only prefetches. */
    #define streameval_prefetch(address) do { __builtin_prefetch(address); __asm__ __volatile__(""); } while (0)
    #else
    #define streameval_prefetch(address)
    #endif
    """
    void streameval_prefetch(void* address) noexcept nogil

cdef inline void prefetch(int64_t* cells, Py_ssize_t at) noexcept nogil:
    streameval_prefetch(cells + at)

cdef inline Py_ssize_t spread(int64_t key, int bits) noexcept nogil:
    return (<unsigned long long>key * 0x9E3779B97F4A7C15ULL) >> (64 - bits)
