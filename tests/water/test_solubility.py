import numpy as np
import pytest

from limnos.water.solubility import pressure_at, salinity_from, saturation


def benson_krause(celsius, salinity):
    t = celsius + 273.15
    fresh = -139.34411 + 1.575701e5 / t - 6.642308e7 / t**2 + 1.2438e10 / t**3 - 8.621949e11 / t**4
    return np.exp(fresh - salinity * (0.017674 - 10.754 / t + 2140.7 / t**2))


@pytest.mark.parametrize(
    ("celsius", "salinity", "mmhg", "published"),
    [
        (0, 0, 760, 14.621),
        (8, 0, 760, 11.843),
        (20, 0, 760, 9.092),
        (30, 0, 760, 7.559),
        (40, 0, 760, 6.413),
        (20, 35, 760, 7.396),
        (20, 0, 710, 8.481),
    ],
)
def test_saturation_matches_published_tables(celsius, salinity, mmhg, published):
    assert saturation(celsius, salinity, mmhg / 760 * 1013.25) == pytest.approx(published, abs=3e-3)


def test_saturation_follows_benson_and_krause_over_the_stated_range():
    celsius, salinity = np.meshgrid(np.arange(41.0), np.arange(41.0))
    assert np.abs(saturation(celsius, salinity) - benson_krause(celsius, salinity)).max() < 3e-3


@pytest.mark.filterwarnings("error")
def test_missing_and_absurd_inputs_raise_no_warning():
    result = saturation([np.nan, -9999, 20])
    assert np.isnan(result[:2]).all()
    assert result[2] > 9


def test_pressure_follows_the_standard_atmosphere():
    assert pressure_at([0, 1000, 3000]) == pytest.approx([1013.25, 898.75, 701.09], abs=0.05)


def test_standard_seawater_has_salinity_35():
    assert salinity_from(53065) == pytest.approx(35, abs=0.01)
