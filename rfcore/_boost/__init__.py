"""Gradient boosting on binned columns, for AutoForest."""
