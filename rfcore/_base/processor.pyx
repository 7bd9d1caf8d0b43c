"""Which vector instructions this processor and its operating system can run."""

cdef extern from *:
    """
    #if defined(__GNUC__) && defined(__x86_64__)
    #define rf_has(name) __builtin_cpu_supports(name)
    #else
    #define rf_has(name) 0
    #endif
    #define rf_has_avx2() (rf_has("avx2") && rf_has("bmi") && rf_has("bmi2"))
    #define rf_has_avx512() (rf_has_avx2() && rf_has("avx512f") && rf_has("avx512vl") \\
                             && rf_has("avx512dq") && rf_has("avx512bw"))
    """
    bint rf_has_avx2()
    bint rf_has_avx512()


def usable_suffixes():
    """Of the names of the kernels' builds, widest vectors first. setup.py has each one's flags."""
    return ["_avx512"] * rf_has_avx512() + ["_avx2"] * rf_has_avx2() + [""]
