cimport numpy as cnp
from libc.stdint cimport int32_t, int64_t, uint8_t, uint64_t
from libc.string cimport memcmp, memcpy

from streameval cimport native

cdef inline uint64_t* u64(cnp.ndarray array) noexcept:
    return <uint64_t*>cnp.PyArray_DATA(array)

cdef inline void prefetch(size_t address) noexcept nogil:
    native.prefetch(<int64_t*>address, 0)

cdef inline uint64_t word(size_t address) noexcept nogil:
    cdef uint64_t value
    memcpy(&value, <void*>address, 8)
    return value

cdef inline int32_t int32(size_t address) noexcept nogil:
    cdef int32_t value
    memcpy(&value, <void*>address, 4)
    return value

cdef inline uint8_t byte(size_t address) noexcept nogil:
    return (<uint8_t*>address)[0]

cdef inline size_t address_of(bytes data) except? 0:
    return <size_t><char*>data

cdef inline bint are_equal(size_t address, size_t other, Py_ssize_t size) noexcept nogil:
    return memcmp(<void*>address, <void*>other, size) == 0
