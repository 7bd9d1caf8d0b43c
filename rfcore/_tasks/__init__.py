"""What a forest can be asked to learn. Each task is one file; `base.Task` says what it owns."""

from .base import Task
from .classification import Classification
from .regression import Regression

__all__ = ["Classification", "Regression", "Task"]
