"""Deletions leave nothing in the files, cost what they delete, and finish whatever happens."""

import random
import re
import sqlite3
from contextlib import closing

import pytest

from athena_core import Athena, InputError
from tests.support.chats import assistant, bytes_in, texts, user
from tests.support.embedders import BagOfWords
from tests.support.patterns import Patterns
from tests.support.processes import run, start
from tests.support.servers import eventually
from tests.support.shredding import fuzz


@pytest.fixture
def open_athena(store, clock):
    return lambda: Athena(store, embedder=BagOfWords(), extractor=Patterns(), clock=clock)


@pytest.fixture
def athena(open_athena):
    with open_athena() as athena:
        yield athena


def parcels(count):
    return [user(f"Parcel {n} came to the door. " * 8) for n in range(count)]


def test_no_sequence_of_changes_leaves_deleted_text_or_names_in_the_files(store):
    deleted, left = fuzz(store, steps=400, seed=0)

    assert len(deleted) > 300
    assert left == set()


@pytest.mark.parametrize("deletion", ["forget", "erase", "erase of nobody"])
def test_a_deletion_changes_few_pages_of_a_large_file(athena, memory, store, deletion):
    athena.memory("tomas").add(parcels(1000))
    [message] = memory.add("Ada lives in Tartu.")
    athena.memory("tomas").add(parcels(1000))
    athena.compact()
    before = re.findall(b".{4096}", store.read_bytes(), re.DOTALL)

    if deletion == "forget":
        memory.forget(message.id)
    else:
        athena.erase("ines" if deletion == "erase" else "nobody")

    after = re.findall(b".{4096}", store.read_bytes(), re.DOTALL)
    assert len(before) > 400
    assert len(set(after) - set(before)) < 25


def test_compact_gives_back_the_space_of_an_erased_user(athena, memory, store):
    athena.memory("tomas").add(parcels(1500))
    kept = memory.add("Ada lives in Tartu.")
    athena.erase("tomas")
    size = len(bytes_in(store.parent))

    athena.compact()

    assert len(bytes_in(store.parent)) < size / 5
    assert [hit.message for hit in memory.search("Tartu")] == kept


def test_indexes_follow_deletions_without_reading_the_log_again(memory, open_athena, store, clock):
    pick, ids = random.Random(0), []
    for day in range(12):
        said = [
            f"{pick.choice(['Ada', 'Bo'])} lives in Town{day}x{n}, by a river." for n in range(12)
        ]
        turns = [m for text in said for m in (user(text, metadata={"day": day}), assistant(text))]
        ids += [m.id for m in memory.add([*turns, user("Say it again."), assistant(said[0])])][
            :24:2
        ]
        clock.advance(hours=pick.choice([1, 9]))

    def looks(one):
        found = one.search("Who lives by a river?", k=300), one.search("river", where={"day": 0})
        return found, one.recall("Where does Ada live?", reinforce=False), one.chains(), one.facts()

    with open_athena() as other:
        warm = [memory, other.memory("ines")]
        assert looks(warm[0]) == looks(warm[1])
        for id in [*ids[:13], *pick.sample(ids[13:], 10)]:
            memory.forget(id)
        with open_athena() as fresh:
            expected = looks(fresh.memory("ines"))
        with closing(sqlite3.connect(store)) as database, database:  # Spoils any second loading.
            database.execute("UPDATE athena_messages SET entry = NULL WHERE edit IS NULL")

        assert [looks(one) for one in warm] == [expected] * 2


def test_a_backup_in_progress_delays_only_the_scrubbing(athena, memory, store):
    secret, _ = memory.add(["Ada lives in Tartu.", "The bike is in the hall."])

    with closing(sqlite3.connect(store)) as backup:
        backup.execute("BEGIN")
        backup.execute("SELECT * FROM athena_messages").fetchall()
        memory.forget(secret.id)
        memory.add("And so is the pump.")

        assert len(memory.window()) == 2
        assert [work.kind for work in athena.stats().pending] == ["scrub"]

    athena.consolidate()
    assert athena.stats().pending == ()
    assert b"Tartu" not in bytes_in(store.parent)


@pytest.mark.parametrize("deletion", ["memory.forget(fact)", "athena.erase('ines')"])
def test_a_deletion_that_is_killed_is_finished_at_the_next_opening(open_athena, store, deletion):
    with open_athena() as athena:
        athena.memory("ines").add(parcels(900))
        fact = athena.memory("ines").remember("Ada lives in Tartu.")
    program = f"""
        import os
        from athena_core.storage import scrubbing
        scrubbing.sweep = lambda *_: os._exit(0)
        athena = Athena(store, embedder=BagOfWords(), extractor=False)
        memory, fact = athena.memory("ines"), sys.argv[2]
        {deletion}
    """
    run(program, store, fact.id)
    assert b"Tartu" in bytes_in(store.parent)

    with open_athena() as athena:
        assert athena.memory("ines").facts() == []
        eventually(lambda: not athena.stats().pending)
        assert b"Tartu" not in bytes_in(store.parent)
        with pytest.raises(InputError):
            athena.memory("ines").forget(fact.id)


def test_a_deletion_on_a_full_disk_is_refused_whole_or_finished_later(open_athena, store):
    with open_athena() as athena:
        athena.memory("tomas").add(parcels(500))
        [secret] = athena.memory("ines").add("Ada lives in Tartu.")
    program = """
        import logging, resource, signal
        logging.disable()
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
        athena = Athena(store, embedder=BagOfWords(), extractor=False)
        resource.setrlimit(resource.RLIMIT_FSIZE, (200_000, resource.RLIM_INFINITY))
        try:  # The log has room for the commit, and the file cannot be written that far.
            athena.memory("ines").forget(sys.argv[2])
        except StoreError as error:
            print(error, [work.kind for work in athena.stats().pending])
        resource.setrlimit(resource.RLIMIT_FSIZE, (resource.RLIM_INFINITY,) * 2)
        athena.memory("ines").forget(sys.argv[2])
        print(athena.stats().pending, flush=True)
        signal.pause()
    """
    with start(program, store, secret.id) as process:
        try:
            assert re.search(r"space.*\['scrub'\]", process.stdout.readline())
            assert process.stdout.readline() == "()\n"
            assert b"Tartu" not in bytes_in(store.parent)
        finally:
            process.kill()
    with open_athena() as athena:
        assert texts(athena.memory("ines").messages()) == []
