import numpy as np
import pytest

from nearkin.numerics.finite import all_finite, copy_finite


@pytest.mark.parametrize(("value", "unless_nan"), [(np.nan, True), (np.inf, False), (-np.inf, False)])
@pytest.mark.parametrize("place", [0, 500, 1000])
def test_one_bad_value_is_found(value, unless_nan, place):
    values = np.full(1001, 1e308)
    assert all_finite(values)
    values[place] = value
    assert (all_finite(values), all_finite(values, allow_nan=True)) == (False, unless_nan)
    copy = np.empty(1001)
    assert (copy_finite(values, copy, False), copy_finite(values, copy, True)) == (False, unless_nan)
    np.testing.assert_array_equal(copy, values)
