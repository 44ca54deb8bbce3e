import numpy as np
import pytest

from fullsample.simulation import made_up
from tests.correction.support import clustered_wave


@pytest.fixture(scope="session")
def universe():
    return made_up(size=200_000)


@pytest.fixture(scope="session")
def drawn(universe):
    return universe.draw(6_000, np.random.default_rng(1))


@pytest.fixture(scope="session")
def clustered():
    return clustered_wave()
