"""Quantiles, intervals, sets and similar rows, from what a forest keeps of its training rows."""
