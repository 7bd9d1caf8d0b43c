"""The partitions that Dask itself computes for a collection, and when two are in step.

Dask's optimiser fuses Parquet files according to the columns that are used. A step that acts by
partition, such as `sample` or a join, then gives other rows or another order. So only a frame of
row-wise steps is taken as it was cut; any other is taken as Dask plans it.
"""

import re
from collections.abc import Iterator
from typing import Any

import dask
import dask.array as da
from dask.delayed import Delayed
from distributed import futures_of

# Classes of Dask's expressions. One that is not known here only costs the user's partitions.
_ROW_WISE = {"IO", "Elemwise", "Filter", "DropnaFrame", "DropnaSeries"}
_BY_PARTITION = {"ResetIndex"}  # although Dask counts it as row-wise
# Found in the names of Dask's tasks.
_UNSTABLE = re.compile(r"sort|(?<!re)set.?index|disk.?shuffle", re.I)  # ties come in any order
_REORDERING = re.compile(r"shuffle|join|merge|duplicates|unique", re.I)
_DRAWING = re.compile(r"sample|split.?take", re.I)


def is_frame(collection: Any) -> bool:
    return dask.is_dask_collection(collection) and hasattr(type(collection), "divisions")


def partitions(collection: Any, name: str) -> list[Delayed]:
    """Runs of whole rows: those of the collection's `compute()`."""
    if isinstance(collection, da.Array):
        if collection.ndim != 2 and (name == "X" or collection.ndim != 1):
            raise ValueError(f"{name} has the shape {collection.shape}. Give it a row per sample.")
        if collection.numblocks[1:] > (1,):
            collection = collection.rechunk({1: -1})
        return collection.to_delayed(optimize_graph=False).ravel().tolist()
    if not is_frame(collection):
        raise TypeError(f"{name} is a {type(collection).__name__}. Pass a Dask array or frame.")
    return list(collection.to_delayed(optimize_graph=not _is_row_wise(collection.expr)))


def as_computed(collection: Any) -> Any:
    """`compute()` joins the partitions before a final sort, which changes the order of ties."""
    if is_frame(collection) and type(collection.simplify().expr).__name__ == "SortValues":
        return collection.repartition(npartitions=1)
    return collection


def partitions_of_each(collections: dict[str, Any]) -> dict[str, list[Delayed]]:
    """As `partitions`, but frames that are taken from one frame share one plan of it."""
    parts = {}
    frames = {name: each for name, each in collections.items() if is_frame(each)}
    while len(frames) > 1 and (base := _common_base([f.expr for f in frames.values()])) is None:
        frames.popitem()
    if len(frames) > 1 and not _is_row_wise(base):
        plan = base.optimize()
        for name, frame in frames.items():
            planned = type(frame)(frame.expr.substitute(base, plan))
            parts[name] = list(planned.to_delayed(optimize_graph=False))
    return {name: parts.get(name) or partitions(each, name) for name, each in collections.items()}


def _is_row_wise(expression: Any) -> bool:
    kinds = ({kind.__name__ for kind in type(step).__mro__} for step in expression.walk())
    return all(each & _ROW_WISE and not each & _BY_PARTITION for each in kinds)


def _common_base(expressions: list[Any]) -> Any:
    """The last step through which all of their rows come, if there is one."""
    steps = expressions[0].walk()
    return next((step for step in steps if _come_through(expressions, step)), None)


def _come_through(expressions: list[Any], base: Any) -> bool:
    waiting, seen = list(expressions), {base._name}
    while waiting:
        if (step := waiting.pop())._name not in seen:
            if not step.dependencies():
                return False
            seen.add(step._name)
            waiting += step.dependencies()
    return True


def unsteady_steps(parts: list[Delayed], with_draws: bool) -> set[str]:
    """The steps whose order of rows can depend on which columns are asked for.

    Dask selects columns only after a draw, so draws matter only between two lazy collections.
    """
    persisted = {_name_of(future.key) for future in futures_of(parts[0])}  # their order is fixed
    names = set(_task_names(parts[0].__dask_graph__())) - persisted  # a part has the whole graph
    patterns = [_UNSTABLE]
    if any("parquet" in name.lower() for name in names):
        patterns += [_REORDERING, _DRAWING] if with_draws else [_REORDERING]
    return {name for name in names if any(each.search(name) for each in patterns)}


def _task_names(graph: Any) -> Iterator[str]:
    """A fused task holds a graph of its steps, which stand for it."""
    for key, task in graph.items():
        inner = next(iter(getattr(task, "args", ())), None)
        if isinstance(inner, dict) and any(hasattr(each, "args") for each in inner.values()):
            yield from _task_names(inner)
        else:
            yield _name_of(key)


def _name_of(key: Any) -> str:
    return str(key[0] if isinstance(key, tuple) else key)
