"""Compiled kernels around the split search: ranks, sampling, growth and traversal."""
