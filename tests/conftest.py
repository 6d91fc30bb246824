import pytest

from athena_core import Athena
from tests.support.clock import Clock


@pytest.fixture
def clock():
    return Clock()


@pytest.fixture
def store(tmp_path):
    return tmp_path / "athena.db"


@pytest.fixture
def athena(store, clock):
    with Athena(store, clock=clock) as athena:
        yield athena


@pytest.fixture
def memory(athena):
    return athena.memory("ines")
