"""One module for each group of benchmarks. Its docstring states the method, above its tables.

A group has `CASES` (the rows), `TABLES` (the columns) and a `setup_cache` that measures every case
in one process. `track_figure` then hands each figure to asv. asv tells caches apart by where their
function is written, so groups cannot share a `setup_cache`.
"""
