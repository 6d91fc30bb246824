import os
from contextlib import ExitStack

import pytest

from athena_core import Athena
from tests.support.patterns import Patterns
from tests.support.servers import Neo4jServer, NotInstalledError, PostgresServer, RedisServer


def serving(kind):
    try:
        with kind() as server:
            yield server
    except NotInstalledError as missing:
        is_required = os.environ.get("ATHENA_REQUIRE_SERVERS") == "1"
        (pytest.fail if is_required else pytest.skip)(str(missing))


@pytest.fixture(scope="session")
def postgres():
    yield from serving(PostgresServer)


@pytest.fixture(scope="session")
def neo4j():
    yield from serving(Neo4jServer)


@pytest.fixture(scope="session")
def redis():
    yield from serving(RedisServer)


@pytest.fixture
def backend(store):
    """The arguments that say where a store lives. Each module adds its servers."""
    return {"store": store}


@pytest.fixture
def open_athena(backend, clock):
    """Opens the test's store once more, as another worker would."""
    usual = {"clock": clock, "extractor": Patterns()} | backend
    with ExitStack() as opened:
        yield lambda **changes: opened.enter_context(Athena(**usual | changes))


@pytest.fixture
def athena(open_athena):
    return open_athena()
