"""How much oxygen water holds in balance with the air, and what that depends on."""

import gsw
import numpy as np
from numpy.typing import ArrayLike, NDArray

SEA_LEVEL = 1013.25
"""The standard atmosphere, in hPa."""

_MG_PER_MICROMOLE = 31.9988e-3


def saturation(
    temperature: ArrayLike, salinity: ArrayLike = 0.0, pressure: ArrayLike = SEA_LEVEL
) -> NDArray[np.float64]:
    """Dissolved oxygen at 100% saturation, in mg/L.

    `temperature` is in °C, `salinity` in PSU and `pressure`, the air's, in hPa. Within 0.003 mg/L
    of Benson and Krause's equations for 0–40 °C, 0–40 PSU and 500–1,100 hPa. A missing input,
    or one that no open water has (a fault code, say), gives NaN.
    """
    celsius = np.asarray(temperature, dtype=np.float64)
    psu = np.asarray(salinity, dtype=np.float64)
    atmospheres = np.asarray(pressure, dtype=np.float64) / SEA_LEVEL
    with np.errstate(all="ignore"):
        kilograms_per_litre = gsw.rho_t_exact(gsw.SR_from_SP(psu), celsius, 0) / 1000
        at_sea_level = gsw.O2sol_SP_pt(psu, celsius) * kilograms_per_litre * _MG_PER_MICROMOLE
        # Water vapour takes its share of the pressure first, and oxygen is not quite an ideal gas.
        kelvin = celsius + 273.15
        vapour = np.exp(11.8571 - 3840.70 / kelvin - 216961 / kelvin**2)
        theta = 0.000975 - 1.426e-5 * celsius + 6.436e-8 * celsius**2
        factor = (atmospheres - vapour) * (1 - theta * atmospheres) / ((1 - vapour) * (1 - theta))
    possible = (celsius >= -5) & (celsius <= 60) & (psu >= -1) & (psu <= 100) & (atmospheres > 0.2)
    return np.where(possible, at_sea_level * factor, np.nan)


def pressure_at(altitude: ArrayLike) -> NDArray[np.float64]:
    """Air pressure in hPa at `altitude` metres, in the standard atmosphere (to 11,000 m)."""
    return np.asarray(SEA_LEVEL * (1 - 2.25577e-5 * np.asarray(altitude, np.float64)) ** 5.25588)


def salinity_from(conductivity: ArrayLike) -> NDArray[np.float64]:
    """Practical salinity from `conductivity` in µS/cm at 25 °C."""
    with np.errstate(invalid="ignore"):
        return np.asarray(gsw.SP_from_C(np.asarray(conductivity, np.float64) / 1000, 25, 0))
