import logging
import traceback

import pytest

from athena_core import Athena, AthenaError, InputError, UnavailableError
from tests.support.embedders import BagOfWords
from tests.support.servers import HOST, IN_URL, free_port

SCHEMES = {"store": "postgresql", "graph": "neo4j", "cache": "redis"}


@pytest.fixture
def backend(store):
    return {"store": store, "embedder": BagOfWords()}


@pytest.fixture(autouse=True)
def no_password_is_logged(caplog):
    caplog.set_level(logging.DEBUG)
    yield
    assert "sesame" not in "".join(record.getMessage() for record in caplog.get_records("call"))


def whole(error):
    """Return all that an error holds, even the causes that a traceback leaves out."""
    if error is None:
        return ""
    shown = "".join(traceback.format_exception(type(error), error, None, chain=False))
    return shown + repr(error) + whole(error.__cause__) + whole(error.__context__)


@pytest.mark.parametrize("argument", SCHEMES)
@pytest.mark.parametrize(
    "shape",
    [
        "{scheme}://me:x@sesame@{address}",
        "{scheme}://me:sesame/x@{address}",
        "{scheme}://me:sesame?x@{address}",
        "{scheme}://me:sesame#x@{address}",
        "{scheme}://me:[sesame@{address}",
        "ftp://me:sesame@{address}",
    ],
)
def test_a_malformed_url_is_refused_without_being_quoted(open_athena, argument, shape):
    url = shape.format(scheme=SCHEMES[argument], address=f"{HOST}:{free_port()}")
    with pytest.raises(InputError, match="URL") as refusal:
        open_athena(**{argument: url})
    assert "sesame" not in whole(refusal.value)


@pytest.mark.parametrize(
    ("argument", "shape"),
    [
        ("store", "postgresql://me:sesame%zz@{address}/db"),
        ("store", "postgresql://{address}/db?password=sesame"),
        ("store", "postgresql://me:sesame@{address}/db?unknown=1"),
        ("cache", "redis://:sesame@{address}?unknown=1"),
        ("cache", "redis://:sesame@{address}x"),
        ("graph", "neo4j://me:sesame@{address}x"),
    ],
)
def test_a_url_that_cannot_work_is_not_quoted(open_athena, argument, shape):
    with pytest.raises(AthenaError) as refusal:
        open_athena(**{argument: shape.format(address=f"{HOST}:{free_port()}")})
    assert "sesame" not in whole(refusal.value)


@pytest.mark.parametrize("argument", ["graph", "cache"])
def test_what_is_no_url_and_no_client_is_refused(open_athena, argument):
    with pytest.raises(InputError, match=f"{argument} must be a .* URL"):
        open_athena(**{argument: True})


@pytest.mark.parametrize("argument", SCHEMES)
def test_a_wrong_password_is_refused_at_opening(open_athena, request, caplog, argument):
    server = request.getfixturevalue(SCHEMES[argument].removesuffix("ql"))
    caplog.clear()  # Starting the server may have set its password.
    with pytest.raises(AthenaError, match="password") as refusal:
        open_athena(**{argument: server.fresh().replace(IN_URL, "wrong-sesame")})
    assert "sesame" not in whole(refusal.value)


def test_no_password_shows_while_the_mirrors_are_away(open_athena):
    nowhere = f"me:{IN_URL}@{HOST}:{free_port()}"
    athena = open_athena(graph=f"neo4j://{nowhere}", cache=f"redis://{nowhere}")
    memory = athena.memory("ines")
    memory.remember("Mira works at Fennel.")
    assert "Fennel" in memory.recall("Where does Mira work?").text

    with pytest.raises(UnavailableError, match=r"Neo4j.*Redis") as failure:
        athena.erase("ines")
    athena.consolidate()

    assert "sesame" not in whole(failure.value) + repr((athena, memory, athena.stats()))


def test_no_password_shows_while_the_servers_work(postgres, neo4j, redis):
    servers = {"store": postgres.fresh(), "graph": neo4j.fresh(), "cache": redis.fresh()}
    with Athena(**servers, embedder=BagOfWords()) as athena:
        memory = athena.memory("ines")
        memory.remember("Mira works at Fennel.")
        athena.consolidate()
        assert "sesame" not in repr((athena, memory, memory.graph(), athena.stats()))
    assert b"sesame" not in postgres.contents(servers["store"])
