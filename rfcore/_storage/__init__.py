"""Pickles and model files. Both hold one versioned state of plain values and arrays.

`state` turns a forest into that state and back, with `trees` for the bulk of it and `entries` to
narrow and to check each entry. For a file, `values` writes the state as JSON and `archive` zips it.
The format is described in docs/model-files.md. Every release must read every earlier version.
"""

from .state import pickle_state, restore_pickle

__all__ = ["pickle_state", "restore_pickle"]
