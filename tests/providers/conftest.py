import pytest

from tests.providers.servers import Claude
from tests.support.adapters import athena, embedder, known  # noqa: F401


@pytest.fixture
def claude():
    with Claude() as server:
        yield server
