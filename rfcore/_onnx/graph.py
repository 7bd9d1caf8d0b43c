"""An ONNX model under construction, which hands out names and keeps count of its size."""

import json
from typing import Any

import numpy as np
import onnx
from onnx import helper, numpy_helper

from .._base.version import VERSION

ML = "ai.onnx.ml"
MAX_BYTES = 2**31 - 1  # of a protobuf message
_OPSETS = {"": 21, ML: 5}  # the first with a tree operator that sums doubles
_IR_VERSION = 10  # the oldest that has those
_FRAME_BYTES = 6  # at most, for the tag and length before an entry


class Graph:
    def __init__(self) -> None:
        self.model = helper.make_model(
            helper.make_graph([], "forest", [], []),
            opset_imports=[helper.make_opsetid(*each) for each in _OPSETS.items()],
            ir_version=_IR_VERSION,
            producer_name="rfcore",
            producer_version=VERSION,
        )
        self._names = {""}
        self._n_bytes = self.model.ByteSize() + _FRAME_BYTES

    def is_free(self, name: str) -> bool:
        return name not in self._names

    def claim(self, name: str) -> str:
        """This name, with as many trailing underscores as make it new."""
        while name in self._names:
            name += "_"
        self._names.add(name)
        return name

    def require_room(self, n_bytes: int) -> None:
        if self._n_bytes + n_bytes > MAX_BYTES:
            raise ValueError(
                "This forest would pass the 2 GB that an ONNX model can hold. Fit a smaller one: "
                "lower n_estimators, raise min_samples_leaf, or drop categories with very many "
                "levels."
            )

    def _append(self, entries: Any, entry: Any) -> None:
        n_bytes = entry.ByteSize() + _FRAME_BYTES
        self.require_room(n_bytes)
        self._n_bytes += n_bytes
        entries.add().CopyFrom(entry)

    def add_input(self, name: str, dtype: type, *shape: int) -> None:
        self._append(self.model.graph.input, _by_rows(name, dtype, shape))

    def add_output(self, name: str, value: str, dtype: Any, *shape: int) -> None:
        self._append(self.model.graph.node, helper.make_node("Identity", [value], [name]))
        self._append(self.model.graph.output, _by_rows(name, dtype, shape))

    def describe(self, key: str, value: Any) -> None:
        entry = onnx.StringStringEntryProto(key=key, value=json.dumps(value))
        self._append(self.model.metadata_props, entry)

    def constant(self, value: Any) -> str:
        array, name = np.asarray(value), self._new_name()
        self.require_room(array.nbytes)
        self._append(self.model.graph.initializer, numpy_helper.from_array(array, name))
        return name

    def op(self, kind: str, *inputs: Any, domain: str | None = None, **attributes: Any) -> str:
        """Add an operator and name its result. An input that is not a name is a constant."""
        names = [each if isinstance(each, str) else self.constant(each) for each in inputs]
        node = helper.make_node(kind, names, [self._new_name()], domain=domain)
        node.attribute.extend(_attribute(*each) for each in attributes.items())
        self._append(self.model.graph.node, node)
        return node.output[0]

    def _new_name(self) -> str:
        return self.claim(f"t{len(self._names)}")


def _by_rows(name: str, dtype: Any, shape: tuple[int, ...]) -> onnx.ValueInfoProto:
    element = helper.np_dtype_to_tensor_dtype(np.dtype(dtype))
    return helper.make_tensor_value_info(name, element, ["rows", *shape])


def _attribute(name: str, value: Any) -> onnx.AttributeProto:
    if not isinstance(value, np.ndarray):
        return helper.make_attribute(name, value)
    # `make_attribute` would check the type of each of millions of integers.
    ints = value.astype(np.int64, copy=False).tolist()
    return onnx.AttributeProto(name=name, type=onnx.AttributeProto.INTS, ints=ints)


def utf8(text: str, subject: str) -> bytes:
    try:
        return text.encode()
    except UnicodeEncodeError:
        raise ValueError(
            f"{subject} {text!r}, which is not valid Unicode, and ONNX text is UTF-8. Decode the "
            "data with its right encoding, and fit again."
        ) from None
