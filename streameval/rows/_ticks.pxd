cdef extern from *:
    """
    #include <time.h>
    static inline double streameval_tick(void) {
    #ifdef CLOCK_REALTIME_COARSE
        struct timespec now;
        if (!clock_gettime(CLOCK_REALTIME_COARSE, &now)) return now.tv_sec + 1e-9 * now.tv_nsec;
    #endif
        return 0.0;
    }
    #define streameval_address(f) (PyCFunction_CheckExact(f) ? (size_t)PyCFunction_GET_FUNCTION(f) : 0)
    """
    double latest "streameval_tick" () noexcept
    size_t address "streameval_address" (object function) noexcept
