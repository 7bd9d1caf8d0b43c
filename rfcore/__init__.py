"""Exact random forests with compiled kernels."""
