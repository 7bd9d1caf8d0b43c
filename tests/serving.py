"""What the tests of rows to predict share."""

import pandas as pd
import pytest

from rfcore import DataWarning

HOURS = pd.date_range("2024-03-04 09:00", periods=4, freq="h", tz="Asia/Tokyo")
MONTHS = pd.PeriodIndex(["2024-01", "2024-02", None, "1969-12"], freq="M")


def warned(call, *arguments):
    """The text of the one warning that a call raises."""
    with pytest.warns(DataWarning) as caught:
        call(*arguments)
    [warning] = caught
    assert warning.filename == __file__
    return str(warning.message)
