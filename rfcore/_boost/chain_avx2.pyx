# The same chain, which setup.py compiles for processors with AVX2.
include "chain.pyx"
