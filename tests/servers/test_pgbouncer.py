"""PostgreSQL behind a real PgBouncer in transaction mode."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.servers.conftest import serving
from tests.support.chats import assistant, texts, user
from tests.support.embedders import BagOfWords
from tests.support.servers import PgBouncer


@pytest.fixture
def bouncer(postgres):
    yield from serving(lambda: PgBouncer(postgres))


@pytest.fixture
def backend(bouncer):
    return {"store": bouncer.url, "embedder": BagOfWords()}


def test_workers_share_one_server_link_and_leave_nothing_on_it(
    open_athena, backend, postgres, clock, tmp_path
):
    def state():
        settings = "SELECT name, setting FROM pg_settings WHERE name <> 'application_name'"
        leftovers = "SELECT name FROM pg_prepared_statements"
        locks = "SELECT objid FROM pg_locks WHERE locktype = 'advisory' AND pid = pg_backend_pid()"
        return [postgres.query(query, backend["store"]) for query in (settings, leftovers, locks)]

    before, workers = state(), [open_athena(), open_athena()]

    def talk(name):
        for turn in range(20):
            memory = workers[turn % 2].memory(name)
            memory.recall("Where do I live?")
            memory.add(user(f"I moved to Town{turn}."))
            memory.add(assistant("Noted."))
        memory.forget(memory.messages()[0].id)
        return memory.export(tmp_path / name)

    with ThreadPoolExecutor() as threads:
        assert list(threads.map(talk, ["ann", "bo", "cy"])) == [38] * 3
    clock.advance(hours=1)
    workers[0].consolidate()
    workers[0].erase("bo")
    workers[0].compact()

    assert texts(workers[1].memory("ann").facts()) == ["I moved to Town19."]
    assert state() == before
