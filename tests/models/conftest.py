import pytest

import limnos
from limnos.optimize import DEGWO
from limnos.water.simulated import pond

BRIEF = DEGWO(population=4, iterations=1)


@pytest.fixture(scope="session")
def brief():
    return BRIEF


@pytest.fixture(scope="session")
def readings():
    return pond(16, 1, "north")


@pytest.fixture(scope="session")
def sensor(readings):
    return limnos.SoftSensor(inputs=["temperature", "ph"], optimizer=BRIEF).fit(readings)


@pytest.fixture(scope="session")
def forecaster(readings):
    return limnos.Forecaster(optimizer=BRIEF).fit(readings)
