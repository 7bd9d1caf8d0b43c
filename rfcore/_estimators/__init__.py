"""The methods and attributes of the public estimators."""
