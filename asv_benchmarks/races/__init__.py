"""Races against other libraries. Each runs as `python -m asv_benchmarks.races.NAME`."""
