"""AutoForest's search: forests tuned, corrected and blended on their out-of-bag rows.

`search` gives the order of the steps. They share one `table`, and each makes a `candidate`:
`forests` tunes and calibrates, `columns` screens out noise, and `chains` boosts. `stacking` weighs
the candidates.
"""
