"""What every layer shares: threads, warnings, memory and scikit-learn's base classes."""
