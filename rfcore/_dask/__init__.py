"""The work behind `rfcore.dask`.

`in_memory` shares out the trees of a table that fits in memory. For a Dask collection, `blocks`
lines up the partitions of X, y and the weights, `survey` finds their columns and classes,
`dealing` shuffles their rows into groups, and `partitioned` grows trees on each group.
"""
