"""A large new memory is loaded in many commits, and still appears whole or not at all."""

import sqlite3
from contextlib import closing

import pytest

from athena_core import Athena
from tests.support.chats import assistant, bytes_in, user
from tests.support.clock import Clock
from tests.support.embedders import BagOfWords
from tests.support.patterns import Patterns
from tests.support.processes import run
from tests.transfer.exports import live, snapshot

MARKER = b"quillwort"


@pytest.fixture(scope="module")
def source(tmp_path_factory):
    """A user's export, and what the store that it came from shows of them."""
    clock, file = Clock(), tmp_path_factory.mktemp("export") / "ines.jsonl"
    with opened(":memory:", clock) as athena:
        for day in range(30):
            talk = [user(f"Is quillwort {day} rare?"), assistant("Fairly.")] * 20
            athena.memory("ines", conversation=f"day {day}").add(talk)
            clock.advance(days=1)
        live(athena, clock)
        athena.export(file)
        return file, snapshot(athena), clock.now


def opened(store, clock, embedder=None):
    return Athena(store, embedder=embedder or BagOfWords(), extractor=Patterns(), clock=clock)


def load_with(halfway, store, source, embedder=None):
    """Load the export, calling `halfway(athena)` when only some of its rows are in the file."""
    file, _, now = source
    waiting = [halfway]

    def clock():
        if waiting and rows_in(store):
            waiting.pop()(athena)
        return now

    athena = opened(store, clock, embedder)
    try:
        return athena, athena.load(file)
    except BaseException:
        athena.close()
        raise
    finally:
        assert not waiting


def rows_in(store):
    with closing(sqlite3.connect(store)) as connection:
        return connection.execute("SELECT COUNT(owner) FROM athena_messages").fetchone()[0]


def test_others_write_meanwhile_and_see_no_part_of_it(store, source):
    def meanwhile(athena):
        assert 0 < rows_in(store) < 1200
        athena.memory("tomas").add("Where is the kayak?")
        athena.erase("nobody")
        athena.consolidate()
        assert [one.name for one in athena.users()] == ["tomas"]
        assert athena.memory("ines").search("quillwort") == []

    athena, loaded = load_with(meanwhile, store, source)
    with athena:
        assert snapshot(athena) == source[1]
        assert loaded.added < rows_in(store) < 1300
        assert athena.stats().pending == ()


@pytest.mark.parametrize(
    ("meanwhile", "extra"),
    [(lambda a: a.memory("ines").add("Hello there"), 1), (lambda a: a.erase("ines"), 0)],
    ids=["add", "erase"],
)
def test_a_change_to_that_user_meanwhile_comes_before_the_load(store, source, meanwhile, extra):
    athena, loaded = load_with(meanwhile, store, source)
    with athena:
        athena.consolidate()

        assert len(athena.memory("ines").messages()) == loaded.added + extra
        assert rows_in(store) < 1300
        assert athena.stats().pending == ()


def test_its_jobs_wait_until_it_is_there(store, source):
    embedder = BagOfWords()
    embedder.is_down = True
    athena, _ = load_with(Athena.consolidate, store, source, embedder)
    with athena:
        embedder.is_down = False
        athena.consolidate()

        assert athena.memory("ines").search("quillwort")


def test_an_interrupted_one_leaves_no_text(store, source, tmp_path):
    def interrupt(athena):
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        load_with(interrupt, store, source)

    with opened(store, Clock(source[2])) as athena:
        athena.consolidate()
        assert athena.users() == []
        assert MARKER not in bytes_in(tmp_path)


@pytest.mark.parametrize("cure", ["time", "erase"])
def test_a_killed_one_leaves_no_text(store, source, tmp_path, cure):
    program = """
        import os
        from tests.transfer.test_large_loads import Clock, load_with
        load_with(lambda athena: os._exit(0), store, (sys.argv[2], None, Clock().now))
    """
    run(program, store, source[0])
    assert MARKER in bytes_in(tmp_path)

    with opened(store, clock := Clock()) as athena:
        if cure == "erase":
            athena.erase("ines")
        else:
            clock.advance(minutes=6)
            athena.consolidate()

        assert athena.users() == []
        assert MARKER not in bytes_in(tmp_path)
