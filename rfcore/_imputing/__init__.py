"""Filling gaps with a forest for each column, after missForest (Stekhoven and Bühlmann, 2012).

`fitting` grows the forests on a `sheet`, each from the columns that `neighbours` picks. They make
the `imputation`, which `storing` saves. `writing` puts the fills into a copy of the user's table:
`fills` turns them into cells of the column's own type, and `writers` knows each library.
"""
