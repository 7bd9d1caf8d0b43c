"""A fitted model as an ONNX graph: `inputs` reads columns, `ensembles` walks trees, and `export`
turns their means into outputs. Needs the `onnx` extra.
"""

try:
    import onnx  # noqa: F401
except ModuleNotFoundError as error:
    raise ModuleNotFoundError(
        f"to_onnx needs {error.name}. Install it with: pip install 'rfcore[onnx]'", name=error.name
    ) from None

from .export import to_onnx

__all__ = ["to_onnx"]
