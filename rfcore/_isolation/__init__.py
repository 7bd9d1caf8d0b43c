"""Isolation forests (Liu, Ting and Zhou, 2008).

`fitting` makes the model. `rarity` says which gaps and levels are rare, `cutting` grows the trees,
and `scoring` finds the rows' path lengths, through `full_trees` where it can.
"""
