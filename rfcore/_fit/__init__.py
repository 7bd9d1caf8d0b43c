"""One call of `fit` or `partial_fit`: parameters, tuning and out-of-bag figures."""
