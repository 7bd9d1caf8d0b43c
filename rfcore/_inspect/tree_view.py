"""Read-only views of a forest's trees, and the paths that rows take through them."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from itertools import pairwise
from typing import Any, overload
from weakref import WeakKeyDictionary

import numpy as np

from .._base.arrays import starts_of
from .._input import Matrix, read_like
from .._model.inner_nodes import write_paths
from .._model.model import Model
from .._model.prediction import find_leaves, predict_means
from .._model.trees import Trees
from .._model.voting import Vote, split_outputs, to_labels
from .._storage.state import restore_model, store_model
from .pickles import unpickling, versioned
from .tree_arrays import TreeArrays, path_lengths


class TreeView:
    """One tree of a forest. It reads X as the forest does, and outlives a refit unchanged."""

    def __init__(self, model: Model, owner: str) -> None:
        self._model, self._owner = model, owner

    def __repr__(self) -> str:
        return f"<tree of a {self._owner}: depth {self.get_depth()}, {self.get_n_leaves()} leaves>"

    def __reduce__(self) -> tuple[Any, ...]:
        return restore_view, versioned(
            model=store_model(self._model),
            classifies=self._model.classes is not None,
            owner=self._owner,
        )

    @cached_property
    def _arrays(self) -> TreeArrays:
        return TreeArrays(self._model.trees, self._model.runs[0].criterion, self._model.schema)

    @property
    def tree_(self) -> TreeArrays:
        """The nodes, as scikit-learn's arrays."""
        return self._arrays

    @property
    def feature_importances_(self) -> np.ndarray:
        """Each column's share of this tree's impurity decrease; all zeros if there is none."""
        return self._model.trees.importances()

    def get_depth(self) -> int:
        """Return the most splits from the root to a leaf."""
        return self._arrays.max_depth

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
        means, classes = self._means(X), self._model.classes
        if classes is None:
            return means.ravel() if means.shape[1] == 1 else means
        return to_labels(self._model.vote.decide(means, classes), classes)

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
        assert self._model.classes is not None
        outputs = split_outputs(self._means(X), self._model.classes)
        return outputs[0] if len(outputs) == 1 else outputs


def _view_of(one_tree: Model, owner: str) -> TreeView:
    return (TreeView if one_tree.classes is None else ClassTreeView)(one_tree, owner)


def restore_view(state: dict[str, Any]) -> TreeView:
    with unpickling(state, "tree") as version:
        return _view_of(restore_model(state["model"], state["classifies"], version), state["owner"])


# A loop over `forest.estimators_[0].tree_.feature[node]` must not unpack the tree at every step.
# Keeping every view would multiply the forest's memory, so only the latest stays.
_latest_views: WeakKeyDictionary[Model, tuple[int, TreeView]] = WeakKeyDictionary()


class _TreeViews(Sequence[TreeView]):
    def __init__(self, model: Model, owner: str) -> None:
        self._model, self._owner = model, owner

    def __repr__(self) -> str:
        return f"<{len(self)} trees of a {self._owner}>"

    def __reduce__(self) -> tuple[Any, ...]:
        return tuple, (list(self),)

    def __len__(self) -> int:
        return len(self._model.trees)

    @overload
    def __getitem__(self, index: int) -> TreeView: ...
    @overload
    def __getitem__(self, index: slice) -> list[TreeView]: ...
    def __getitem__(self, index: int | slice) -> TreeView | list[TreeView]:
        try:
            chosen = range(len(self))[index]
        except IndexError:
            raise IndexError(f"There is no tree {index}: the forest has {len(self)}.") from None
        return list(map(self._view, chosen)) if isinstance(chosen, range) else self._view(chosen)

    def _view(self, index: int) -> TreeView:
        latest = _latest_views.get(self._model)
        if latest is None or latest[0] != index:
            latest = index, _view_of(_one_tree(self._model, index), self._owner)
            _latest_views[self._model] = latest
        return latest[1]


def _one_tree(model: Model, index: int) -> Model:
    run = next(run for first, run in model.tree_runs() if index < first + run.n_trees)
    return replace(
        model,
        trees=model.trees.take(index, index + 1),
        runs=(replace(run, n_trees=1),),
        vote=Vote(),
        search=None,
        oob="it is one tree of a forest",
    )


def tree_views(model: Model, owner: str) -> Sequence[TreeView]:
    """The model's trees, each made when it is asked for. `owner` names the forest in messages."""
    return _TreeViews(model, owner)


def mark_paths(trees: Trees, leaves: np.ndarray) -> Any:
    """A CSR matrix, rows x nodes of all trees, with 1 on the way to each of a row's `leaves`."""
    from scipy.sparse import csr_matrix

    left = trees.unpacked()[1]
    parents, lengths = np.full(len(left), -1, np.int64), np.empty(len(left), np.int64)
    for first, last in pairwise(trees.node_start.tolist()):
        own = left[first:last]
        inner = np.flatnonzero(own >= 0)
        children = first + own[inner].astype(np.int64)
        parents[children] = parents[children + 1] = first + inner
        lengths[first:last] = path_lengths(own)
    ends = (leaves + trees.node_start[:-1]).ravel()
    starts = starts_of(lengths[ends])
    nodes = np.empty(starts[-1], np.int64)
    write_paths(parents, ends, starts[1:], nodes)
    marks = np.ones(len(nodes), np.intp)
    return csr_matrix((marks, nodes, starts[:: len(trees)]), shape=(len(leaves), len(left)))
