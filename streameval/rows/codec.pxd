cdef object MAX_COUNT

cpdef void require(bint holds, what)
cpdef read_real(value)
