cimport numpy as cnp
from libc.stdint cimport int32_t, uint8_t, uint64_t
from libc.string cimport memcmp, memcpy

cdef inline uint64_t* u64(cnp.ndarray array) noexcept:
    return <uint64_t*>cnp.PyArray_DATA(array)

cdef inline uint64_t word(size_t address) noexcept:
    cdef uint64_t value
    memcpy(&value, <void*>address, 8)
    return value

cdef inline int32_t int32(size_t address) noexcept:
    cdef int32_t value
    memcpy(&value, <void*>address, 4)
    return value

cdef inline uint8_t byte(size_t address) noexcept:
    return (<uint8_t*>address)[0]

cdef inline bint holds(size_t address, Py_ssize_t size, bytes data) except -1:
    return len(data) == size and memcmp(<void*>address, <char*>data, size) == 0
