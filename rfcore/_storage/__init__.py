"""Pickles and model files. Both hold one versioned state of plain values and arrays.

`state` turns a model into that state and back, with a file for each of its parts and `entries` to
narrow and to check each entry. For `files`, `values` writes the state as JSON and `archive` zips
it. docs/model-files.md describes the format. Every release must read every earlier version.
"""
