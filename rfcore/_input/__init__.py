"""The input layer: any table becomes a matrix of floats and a schema.

The path of a table: `reading` opens it (`tables`, `frames`), which hands out columns in a form
common to all libraries (`columns`, `cells`). `inference` decides each column's kind and
`gathering` its levels, which make its `Field`. `encoding` turns the column into floats, and
`filling` joins those. `deriving` adds the parts of dates (`calendar`) and of texts (`words`).
 On the way, `checks` looks for input that has two meanings. SciPy matrices go
through `sparse` instead.
"""

from .limits import MAX_COLUMNS, MAX_ROWS
from .matrices import Matrix
from .reading import read_extending, read_like, read_training
from .schema import Schema
from .sparse import SparseMatrix
from .uniting import unite_schemas

__all__ = [
    "MAX_COLUMNS",
    "MAX_ROWS",
    "Matrix",
    "Schema",
    "SparseMatrix",
    "read_extending",
    "read_like",
    "read_training",
    "unite_schemas",
]
