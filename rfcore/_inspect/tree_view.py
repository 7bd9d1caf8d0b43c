"""Read-only views of a forest's trees."""

from bisect import bisect_right
from collections.abc import Sequence
from dataclasses import replace
from itertools import accumulate
from threading import Lock
from typing import Any, Self, overload

import numpy as np

from .._input import Matrix, read_like
from .._model.links import Link
from .._model.model import Model
from .._model.prediction import find_leaves, predict_means
from .._storage.state import restore_model, store_model
from .._tasks.voting import Vote, split_outputs
from .pickles import unpickling, versioned
from .tree_arrays import TreeArrays
from .tree_text import tree_text

# A loop over `forest.estimators_[k].tree_.value[node]` must not unpack a tree at every step, so
# views are kept. With all its arrays a view is several times its tree's size, so not all can be.
_KEPT_BYTES = 256 << 20
_VIEW_BYTES, _NODE_BYTES = 8000, 90  # beside `value`


class TreeView:
    """One tree of a forest. It reads X as the forest does, and outlives a refit unchanged.

    Attributes
    ----------
    tree_
        The nodes, as scikit-learn's arrays.
    """

    tree_: TreeArrays

    def __init__(self, model: Model, owner: str) -> None:
        self._model, self._owner = model, owner
        # A plain attribute, since loops read it and a property would take a fifth of their time.
        super().__setattr__("tree_", TreeArrays(model.trees, model.runs[0].criterion, model.schema))

    def __setattr__(self, name: str, value: Any) -> None:
        if name == "tree_":
            raise AttributeError("tree_ is read-only. Edit the trees of to_sklearn() instead.")
        super().__setattr__(name, value)

    def __repr__(self) -> str:
        return f"<tree of a {self._owner}: depth {self.get_depth()}, {self.get_n_leaves()} leaves>"

    def __reduce__(self) -> tuple[Any, ...]:
        return restore_view, versioned(model=store_model(self._model), owner=self._owner)

    @property
    def feature_importances_(self) -> np.ndarray:
        """Each column's share of this tree's impurity decrease; all zeros if there is none."""
        return self._model.schema.summed(self._model.trees.importances())

    @property
    def random_state(self) -> int:
        """The 64-bit seed of this tree. Its rows are in the forest's `estimators_samples_`."""
        return int(self._model.trees.seeds[0])

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        """Return the parameters that each tree records: `criterion` and `random_state`.

        The limits on growth are the forest's parameters.
        """
        return {"criterion": self._model.runs[0].criterion, "random_state": self.random_state}

    def __sklearn_clone__(self) -> Self:
        return self  # it has get_params, but cannot be fitted or changed

    def to_text(self, max_depth: int | None = 3) -> str:
        """Return the tree as rules, in the columns' own names, levels and dates.

        Each line is a node: the rule that leads to it, which also says where gaps and unseen
        levels go; its value, or its largest class with that share; and its training rows.

        Parameters
        ----------
        max_depth : int or None, default=3
            The most splits shown on a path; None shows all. "..." marks where the tree goes on.
        """
        return tree_text(self._model, self.tree_, max_depth)

    def get_depth(self) -> int:
        """Return the most splits from the root to a leaf."""
        return self.tree_.max_depth

    def get_n_leaves(self) -> int:
        """Return the number of leaves."""
        return len(self._model.trees.leaf_rows)

    def apply(self, X: Any) -> np.ndarray:
        """Return the index in `tree_` of the leaf that each row reaches."""
        return find_leaves(self._model.router, self._read(X), 1).ravel()

    def predict(self, X: Any) -> np.ndarray:
        """Return the leaf's value, or its largest class, for each row.

        A class comes as the forest's own label, not as an index into ``classes_``. It is the
        tree's hard vote: a tie goes to the first class, and `decision_threshold` plays no part.
        """
        return self._model.task.answers(self._means(X))

    def _read(self, X: Any) -> Matrix:
        return read_like(X, self._model.schema, self._owner)

    def _means(self, X: Any) -> np.ndarray:
        return predict_means(self._model.router, self._read(X), 1)


class ClassTreeView(TreeView):
    """One tree of a classifier."""

    def predict_proba(self, X: Any) -> Any:
        """Return the leaf's shares of the forest's ``classes_``, whatever the voting.

        The shape is (rows, classes); with several outputs there is a list of such arrays.
        """
        outputs = split_outputs(self._means(X), self._model.classes or ())
        return outputs[0] if len(outputs) == 1 else outputs


def _view_of(one_tree: Model, owner: str) -> TreeView:
    return (TreeView if one_tree.classes is None else ClassTreeView)(one_tree, owner)


def restore_view(state: dict[str, Any]) -> TreeView:
    with unpickling(state, "tree") as version:
        return _view_of(restore_model(state["model"], version), state["owner"])


class _TreeViews(Sequence[TreeView]):
    def __init__(self, model: Model, owner: str) -> None:
        # A twin without what belongs to the whole forest. It also spares a reference cycle.
        self._model = replace(
            model.with_bagging(search=None, kept=None),
            task=replace(model.task, vote=Vote()),
            oob="it is one tree of a forest",
            link=Link(),
            chosen=frozenset(),
            margins=None,
        )
        self._owner, self._indices = owner, range(len(model.trees))
        self._run_ends = list(accumulate(run.n_trees for run in model.runs))
        self._kept: dict[int, TreeView] = {}  # the oldest first
        self._kept_bytes, self._lock = 0, Lock()

    def __repr__(self) -> str:
        return f"<{len(self)} trees of a {self._owner}>"

    def __reduce__(self) -> tuple[Any, ...]:
        return tuple, (list(self),)

    def __len__(self) -> int:
        return len(self._indices)

    @overload
    def __getitem__(self, index: int) -> TreeView: ...
    @overload
    def __getitem__(self, index: slice) -> list[TreeView]: ...
    def __getitem__(self, index: int | slice) -> TreeView | list[TreeView]:
        if type(index) is int and (view := self._kept.get(index)):
            return view
        try:
            chosen = self._indices[index]
        except IndexError:
            raise IndexError(f"There is no tree {index}: the forest has {len(self)}.") from None
        if isinstance(chosen, range):
            return [self[each] for each in chosen]
        return self._kept.get(chosen) or self._keep(chosen)

    def _keep(self, index: int) -> TreeView:
        model = self._model
        run = replace(model.runs[bisect_right(self._run_ends, index)], n_trees=1)
        tree = replace(model.trees.take(index, index + 1), members=())
        view = _view_of(model.with_trees(tree, [run]), self._owner)
        with self._lock:
            while self._kept_bytes > _KEPT_BYTES and len(self._kept) > 1:
                self._kept_bytes -= _most_bytes(self._kept.pop(next(iter(self._kept))))
            if self._kept.setdefault(index, view) is view:
                self._kept_bytes += _most_bytes(view)
        return view


def _most_bytes(view: TreeView) -> int:
    tree = view._model.trees
    return _VIEW_BYTES + len(tree.nodes) * (_NODE_BYTES + 8 * tree.width)


def tree_views(model: Model, owner: str) -> Sequence[TreeView]:
    """The model's trees, each made when it is asked for. `owner` names the forest in messages."""
    cache = model.handed_out  # so that the views go when the model does
    return (
        cache["trees"] if "trees" in cache else cache.setdefault("trees", _TreeViews(model, owner))
    )
