"""What the tests of random combinations share."""

import re


def pick(rng, values):
    return values[rng.integers(len(values))]


def works(step, names):
    """The step's result, or None if it was refused with one of these names."""
    try:
        return step()
    except ValueError as error:
        if not re.search("|".join(names) or "(?!)", str(error)):
            raise
    return None
