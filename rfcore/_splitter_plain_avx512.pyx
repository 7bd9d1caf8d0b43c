# The plain split search again, which setup.py compiles with AVX-512.
include "_splitter_plain.pyx"
