"""Runs a fit's steps as Dask tasks, each under the name of its function."""

import copy
import pickle
import uuid
import weakref
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import dask
import numpy as np
import pandas as pd
from dask.delayed import Delayed
from distributed import Client, Future

_ADDED_TOGETHER = 16
_MOST_PIECES = 600  # that an exchange sends as a task each


class Parcel:
    """A value as its pickle. Dask can weigh it, and cannot leave its arrays unaligned."""

    def __init__(self, pickled: bytes) -> None:
        self.pickled = pickled

    @classmethod
    def of(cls, value: Any) -> Self:
        return cls(pickle.dumps(value, pickle.HIGHEST_PROTOCOL))

    @cached_property
    def value(self) -> Any:
        return pickle.loads(self.pickled)

    def __reduce__(self) -> tuple[Any, ...]:
        return Parcel, (self.pickled,)

    def __sizeof__(self) -> int:
        return len(self.pickled) * (1 + ("value" in vars(self)))


@dataclass(frozen=True, eq=False)
class Piece:
    """A value that Dask can weigh. It is not copied, so its arrays may arrive unaligned."""

    value: Any

    def __sizeof__(self) -> int:
        buffers: list[pickle.PickleBuffer] = []
        rest = pickle.dumps(self.value, pickle.HIGHEST_PROTOCOL, buffer_callback=buffers.append)
        return len(rest) + sum(each.raw().nbytes for each in buffers)


class Tasks:
    """Every result follows from the graph, so Dask can make it again if its worker is lost.

    A `work` function takes one item of each of the `columns`, and then the `shared` values.
    """

    def __init__(self, client: Client) -> None:
        self._client = client
        self._futures: weakref.WeakSet[Future] = weakref.WeakSet()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        """After a failure or Ctrl-C, the tasks that have not started never do."""
        for future in list(self._futures):
            future.release()

    def hold(self, value: Any) -> Future:
        """Send a value once, for many later tasks."""
        return self._start([_shared(value)])[0]

    def keep(self, work: Callable, columns: Sequence[Iterable], *shared: Any) -> list[Future]:
        """As `each`, for large results that stay on the workers and mind their own alignment."""
        return self._start(_calls(_call, work, columns, shared))

    def each(self, work: Callable, columns: Sequence[Iterable], *shared: Any) -> list[Future]:
        return self._start(_calls(_wrapped_call, work, columns, shared))

    def total(self, work: Callable, columns: Sequence[Iterable], *shared: Any) -> list[Future]:
        """One result: the sum of lists of arrays, always added in the same order."""
        parts = _calls(_wrapped_call, work, columns, shared)
        while len(parts) > 1:
            firsts = range(0, len(parts), _ADDED_TOGETHER)
            parts = [_task(_wrapped_call, add_up, *parts[i : i + _ADDED_TOGETHER]) for i in firsts]
        return self._start(parts)

    def exchange(
        self, deal: Callable, columns: Sequence[Iterable], finish: Callable, n: int, *shared: Any
    ) -> list[Future]:
        """`deal` returns a piece for some of `n` places. `finish` gets a place's pieces and number.

        A few pieces travel as tasks, which copy them least. Many go by Dask's shuffle, in a number
        of tasks that grows with the senders plus the places, and not with their product.
        """
        shared, rows = tuple(map(_shared, shared)), list(zip(*columns, strict=True))
        send = _send_as_tasks if n == 1 or len(rows) * n <= _MOST_PIECES else _send_by_shuffle
        return self._start(send(deal, list(zip(*rows, strict=True)), finish, n, shared))

    def results(self, futures: list[Future]) -> list[Any]:
        """Those of `each`, `total` or `exchange`, which the workers then drop."""
        parcels = self._client.gather(futures)
        for future in futures:
            future.release()
        return [parcels.pop(0).value for _ in futures]

    def _start(self, tasks: list[Delayed]) -> list[Future]:
        # Data goes by the graph on purpose: what is scattered dies with its worker.
        with dask.config.set({"distributed.admin.large-graph-warning-threshold": "1 PB"}):
            futures = self._client.compute(tasks, optimize_graph=False)
        self._futures.update(futures)
        return futures


def _argument(value: Any) -> Any:
    return value if isinstance(value, Future | Delayed | int) else Parcel.of(value)


def _shared(value: Any) -> Any:
    """As one node of the graph, which travels to each worker once."""
    if isinstance(value, Future | Delayed):
        return value
    return dask.delayed(Parcel.of(value), f"share-{uuid.uuid4().hex}", traverse=False)


def _calls(
    call: Callable, work: Callable, columns: Sequence[Iterable], shared: Iterable
) -> list[Delayed]:
    shared = list(map(_shared, shared))
    return [_task(call, work, *map(_argument, own), *shared) for own in zip(*columns, strict=True)]


def _task(call: Callable, work: Callable, *arguments: Any) -> Delayed:
    name = f"{work.__name__}-{uuid.uuid4().hex}"
    return dask.delayed(call, name=name)(work, *arguments, dask_key_name=name)


def _call(work: Callable, *arguments: Any) -> Any:
    return work(*(each.value if isinstance(each, Parcel) else each for each in arguments))


def _wrapped_call(work: Callable, *arguments: Any) -> Parcel:
    return Parcel.of(_call(work, *arguments))


def _send_as_tasks(
    deal: Callable, columns: list, finish: Callable, n: int, shared: tuple
) -> list[Delayed]:
    dealt = _calls(_piecewise_call, deal, columns, shared)
    places = [[_task(_call, pick_piece, own, i) for own in dealt] for i in range(n)]
    return [_task(_gathered_call, finish, own, i, *shared) for i, own in enumerate(places)]


def _piecewise_call(deal: Callable, *arguments: Any) -> dict[int, Piece]:
    return {place: Piece(value) for place, value in _call(deal, *arguments).items()}


def pick_piece(pieces: dict[int, Piece], place: int) -> Piece | None:
    return pieces.get(place)


def _gathered_call(finish: Callable, pieces: list[Piece | None], *arguments: Any) -> Parcel:
    """`finish` may empty the pieces that it gets, and Dask may need them again."""
    return _wrapped_call(finish, [copy.copy(each.value) for each in pieces if each], *arguments)


def _send_by_shuffle(
    deal: Callable, columns: list, finish: Callable, n: int, shared: tuple
) -> list[Delayed]:
    import dask.dataframe as dd

    frames = _calls(_framed_call, deal, [range(len(columns[0])), *columns], shared)
    frame = dd.from_delayed(frames, _as_frame(0, {}), verify_meta=False)
    moved = frame.set_index("place", divisions=list(range(n + 1)), shuffle_method="p2p")
    places = enumerate(moved.to_delayed())
    return [_task(_unframed_call, finish, own, i, *shared) for i, own in places]


def _framed_call(deal: Callable, sender: int, *arguments: Any) -> pd.DataFrame:
    return _as_frame(sender, _call(deal, *arguments))


def _as_frame(sender: int, pieces: dict[int, Any]) -> pd.DataFrame:
    import pyarrow as pa

    places = np.array(list(pieces), np.int64)
    cells = pa.array([Parcel.of(pieces.pop(i)).pickled for i in list(pieces)], pa.large_binary())
    columns = {"place": places, "sender": np.full_like(places, sender)}
    return pd.DataFrame(columns | {"piece": pd.arrays.ArrowExtensionArray(cells)})


def _unframed_call(finish: Callable, frame: pd.DataFrame, *arguments: Any) -> Parcel:
    import pyarrow as pa

    cells = dict(zip(frame["sender"].tolist(), pa.array(frame["piece"]), strict=True))
    pieces = [pickle.loads(cells[sender].as_buffer()) for sender in sorted(cells)]
    return _wrapped_call(finish, pieces, *arguments)


def add_up(*parts: list[np.ndarray]) -> list[np.ndarray]:
    return [sum(own[1:], own[0]) for own in zip(*parts, strict=True)]
