import pytest

from athena_core import Athena
from tests.servers.conftest import serving
from tests.support.embedders import BagOfWords
from tests.support.servers import IN_URL, PostgresServer
from tests.transfer.exports import live, snapshot


@pytest.fixture(scope="module")
def postgres():
    yield from serving(PostgresServer)


def test_a_database_without_athenas_tables_is_no_store_and_stays_empty(run, postgres):
    url = postgres.fresh()

    result = run("show", "users", "--store", url)

    assert (result.code, "no Athena store" in result.err) == (1, True)
    assert postgres.contents(url) == b""


def test_a_refused_password_is_not_echoed(run, postgres):
    result = run("show", "users", "--store", postgres.url().replace(IN_URL, "notthisone"))

    assert (result.code, result.err.count("\n"), "notthisone" in result.err) == (1, 1, False)


def test_export_and_import_move_everyone_from_sqlite_to_postgresql(run, postgres, store, clock):
    url = postgres.fresh()
    clock.now = clock.now.replace(year=2200)  # So that the commands' own clock closes no chain.
    with Athena(store, embedder=BagOfWords(), clock=clock) as old:
        live(old, clock)
        live(old, clock, "tomas", "acme")

        assert run("export", "all.jsonl").code == run("import", "all.jsonl", "-s", url).code == 0

        with Athena(url, embedder=BagOfWords(), clock=clock) as new:
            assert snapshot(new) == snapshot(old)
            assert snapshot(new, "tomas", "acme") == snapshot(old, "tomas", "acme")
            assert new.memory("ines").recall("kayak") == old.memory("ines").recall("kayak")
