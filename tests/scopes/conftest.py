import pytest

from athena_core import Athena
from tests.scopes.reading import FirstWordExtractor
from tests.servers.conftest import neo4j, postgres, redis  # noqa: F401
from tests.support.embedders import BagOfWords

ARGUMENTS = {"postgres": "store", "neo4j": "graph", "redis": "cache"}


@pytest.fixture(params=["embedded", "postgres", "postgres+neo4j+redis"])
def servers(request):
    return {name: request.getfixturevalue(name) for name in ARGUMENTS if name in request.param}


@pytest.fixture
def backend(store, servers):
    return {"store": store} | {ARGUMENTS[name]: server.fresh() for name, server in servers.items()}


@pytest.fixture
def athena(backend, clock):
    models = {"embedder": BagOfWords(), "extractor": FirstWordExtractor()}
    with Athena(**backend, **models, clock=clock) as athena:
        yield athena
