cimport numpy as cnp
from libc.stdint cimport int32_t, int64_t, uint8_t, uint16_t, uint32_t, uint64_t
from libc.string cimport memcpy

ctypedef fused real:
    float
    double

ctypedef fused label:
    uint8_t
    int64_t

ctypedef fused item:
    float
    double
    uint8_t
    uint16_t
    int64_t

cdef extern from *:
    """
    #if defined(_MSC_VER)
    #include <intrin.h>
    #define streameval_fetch_add(cell, step) _InterlockedExchangeAdd64(cell, step)
    #else
    #define streameval_fetch_add(cell, step) __atomic_fetch_add(cell, step, __ATOMIC_SEQ_CST)
    #endif
    #if defined(__linux__)
    #include <sched.h>
    #define streameval_current_core() sched_getcpu()
    #else
    #define streameval_current_core() (-1)
    #endif
    #define streameval_is_f32(items) (sizeof(*(items)) == 4)
    """
    int current_core "streameval_current_core" () noexcept nogil
    bint is_f32 "streameval_is_f32" (void* items) noexcept nogil
    int64_t streameval_fetch_add(int64_t* cell, int64_t step) noexcept nogil
    int32_t truncate "(int32_t)" (double x) noexcept nogil
    void* release_gil "PyEval_SaveThread" () noexcept nogil
    void regain_gil "PyEval_RestoreThread" (void* saved) noexcept nogil

cdef inline item* after(item* items, Py_ssize_t start) noexcept nogil:
    return items + start

cdef inline uint8_t* u8(cnp.ndarray array) noexcept:
    return <uint8_t*>cnp.PyArray_DATA(array)

cdef inline uint16_t* u16(cnp.ndarray array) noexcept:
    return <uint16_t*>cnp.PyArray_DATA(array)

cdef inline float* as_f32(void* items) noexcept nogil:
    return <float*>items

cdef inline double* as_f64(void* items) noexcept nogil:
    return <double*>items

cdef inline int64_t* as_i64(void* items) noexcept nogil:
    return <int64_t*>items

cdef inline Py_ssize_t to_cache_line(cnp.ndarray array) noexcept:
    return (64 - <size_t>cnp.PyArray_DATA(array) % 64) % 64 // 8

cdef inline uint64_t bits(double x) noexcept nogil:
    cdef uint64_t pattern
    memcpy(&pattern, &x, 8)
    return pattern

cdef inline double from_bits(uint64_t pattern) noexcept nogil:
    cdef double x
    memcpy(&x, &pattern, 8)
    return x

cdef inline uint32_t bits32(float x) noexcept nogil:
    cdef uint32_t pattern
    memcpy(&pattern, &x, 4)
    return pattern

cdef inline float from_bits32(uint32_t pattern) noexcept nogil:
    cdef float x
    memcpy(&x, &pattern, 4)
    return x

cdef inline int64_t fetch_add(int64_t* cells, Py_ssize_t at, int64_t step) noexcept nogil:
    return streameval_fetch_add(cells + at, step)
