"""AutoForest's search: forests and boosted trees, judged on rows that they never saw, and blended.

`search` gives the order of the steps. They share one `table`, whose `objective` is the loss. Each
of the `recipes` makes a `candidate`, by `forests` or by `boosting`, for some `folds`. `columns`
screens out noise, and `stacking` weighs the candidates.
"""
