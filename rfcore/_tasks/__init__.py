"""What a forest can be asked to learn. `base.Task` says what a task owns."""

from .base import Task
from .classification import Classification
from .regression import Regression

__all__ = ["Classification", "Regression", "Task"]
