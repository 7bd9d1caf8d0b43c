# The plain split search again, which setup.py compiles with AVX2.
include "_splitter_plain.pyx"
