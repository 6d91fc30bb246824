import json
import shutil
import sqlite3
import subprocess
import threading
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

import psycopg
import pytest

from athena_core import Athena, Reply, StoreError
from tests.support import processes
from tests.support.chats import assistant, texts, user
from tests.support.embedders import BagOfWords
from tests.support.relay import Relay
from tests.support.servers import eventually


@pytest.fixture
def backend(postgres):
    return {"store": postgres.fresh(), "embedder": BagOfWords()}


class CountingLLM:
    def __init__(self):
        self.asked = []

    def reply(self, instructions, text, schema):
        self.asked.append(text)
        return Reply(json.dumps({"summary": "Read by the model."}))


def links_named(name, postgres):
    return postgres.query(f"SELECT pid FROM pg_stat_activity WHERE application_name = '{name}'")


def test_workers_that_start_together_make_one_store_and_lose_nothing(open_athena):
    with ThreadPoolExecutor(24) as threads:
        workers = list(threads.map(lambda _: open_athena(), range(2)))

        def write(number):
            memory = workers[number % 2].memory("ines", conversation=f"c{number % 3}")
            memory.add([user(f"Parcel x{number} came."), user("Shared.", id="shared")])
            workers[number % 2].memory(f"user{number}").add("Hello.")
            return texts(hit.message for hit in memory.search(f"x{number}", k=1))

        found = list(threads.map(write, range(60)))

    assert found == [[f"Parcel x{number} came."] for number in range(60)]
    for worker in workers:
        assert len(worker.memory("ines").search("parcel shared", k=100)) == 61


def test_a_worker_that_was_overtaken_writes_again_without_a_word(open_athena, caplog):
    workers = [open_athena().memory("ines") for _ in range(2)]

    for number in range(6):
        workers[number % 2].add(user(f"I use Tool{number}.", id=str(number)))
        workers[number % 2].add(user("I use Tool0.", id="0"))

    assert [texts(one.facts()) for one in workers] == [[f"I use Tool{n}." for n in range(6)]] * 2
    assert caplog.text == ""


def test_each_chain_is_distilled_once_among_workers(open_athena, clock):
    llm = CountingLLM()
    workers = [open_athena(llm=llm) for _ in range(3)]
    for number in range(12):
        said = [user(f"My sister Ada lives at {number} Elm Street."), assistant("Noted.")]
        workers[number % 3].memory(f"user{number % 4}", conversation=f"c{number}").add(said)
    clock.advance(hours=1)

    with ThreadPoolExecutor() as threads:
        list(threads.map(Athena.consolidate, workers))

    assert list(Counter(llm.asked).values()) == [1] * 12
    assert workers[0].stats().pending == ()


def test_the_claim_of_a_dead_worker_expires(backend, open_athena, clock):
    program = """
        import os
        from tests.support.clock import Clock
        class Fatal:
            def reply(self, *_):
                os._exit(0)
        athena = Athena(store, embedder=BagOfWords(), llm=Fatal(), clock=(clock := Clock()))
        athena.memory("ines").add("My sister Ada lives in Tartu.")
        clock.advance(hours=1)
        athena.consolidate()
    """
    processes.run(program, backend["store"])
    clock.advance(hours=1)
    athena = open_athena(llm=(llm := CountingLLM()))
    athena.consolidate()
    assert llm.asked == []

    clock.advance(minutes=6)
    athena.consolidate()

    assert [chain.summary for chain in athena.memory("ines").chains()] == ["Read by the model."]


def test_a_restart_heals_without_reopening(athena, memory, postgres):
    with ThreadPoolExecutor(6) as threads:  # Fills the pool with links that will be dead.
        list(threads.map(lambda n: athena.memory(f"user{n}").add("Hello."), range(30)))
    memory.add("Before.")
    postgres.restart()
    memory.add("Between.")

    with postgres.down(), pytest.raises(StoreError, match="that the server is running"):
        memory.add("Never acknowledged.")

    memory.add("After.")
    assert texts(memory.window()) == ["Before.", "Between.", "After."]


def test_a_server_that_hangs_is_an_error_and_then_heals(open_athena, backend, postgres):
    memory = open_athena(store=backend["store"] + "&connect_timeout=2").memory("ines")
    memory.add("Before.")

    with postgres.frozen(), pytest.raises(StoreError, match="timeout"):
        memory.window()

    assert texts(memory.window()) == ["Before."]


def test_a_write_waits_for_a_lock_on_a_living_server(memory, backend):
    memory.add("First.")

    with ThreadPoolExecutor() as threads, psycopg.connect(backend["store"]) as other:
        other.execute("UPDATE athena_owners SET seq = seq")
        adding = threads.submit(memory.add, "Second.")
        other.execute("SELECT pg_sleep(3)")  # Longer than a silence that is let pass.
        assert not adding.done()
        other.commit()

    assert texts(memory.window()) == ["First.", *texts(adding.result())]


@pytest.mark.parametrize("delivered", [True, False])
@pytest.mark.parametrize("method", ["add", "sync"])
def test_a_commit_with_an_unknown_outcome_is_stored_once(
    open_athena, backend, postgres, delivered, method
):
    with Relay(postgres.port, delivered=delivered) as relay:
        athena, armed = open_athena(store=relay.before(backend["store"])), relay.armed
        memory = athena.memory("ines")
        memory.add("yes")
        armed.set()

        getattr(memory, method)([user("Once."), assistant("Only.")])

        assert not armed.is_set()
        assert texts(memory.messages()) == ["yes", "Once.", "Only."]
        athena.close()


def test_a_turn_is_at_most_eight_round_trips(open_athena, backend, postgres, clock):
    with Relay(postgres.port) as relay, open_athena(store=relay.before(backend["store"])) as athena:
        memory, trips = athena.memory("ines"), []
        for turn in range(60):
            topic = ["sourdough bread rises", "kayak paddles break", "tax forms arrive"][
                turn // 5 % 3
            ]
            clock.advance(minutes=1)
            before = relay.round_trips
            memory.recall(f"When do {topic}?")
            memory.add(user(f"I use Tool{turn} when {topic}.", id=f"question {turn}"))
            memory.add(assistant(f"Yes, {topic} slowly."))
            trips.append(relay.round_trips - before)

        assert len(memory.chains()) > 5
        assert max(trips[2:]) <= 8
        assert not relay.has_flushed


def test_closing_300_idle_conversations_takes_few_round_trips(
    athena, open_athena, backend, postgres, clock
):
    for number in range(300):
        athena.memory("ines", conversation=f"c{number}").add(f"I use Tool{number}.")
    clock.advance(hours=1)

    with Relay(postgres.port) as relay, open_athena(store=relay.before(backend["store"])) as other:
        before = relay.round_trips
        assert other.memory("ines").recall("Which tools do I use?").items
        assert relay.round_trips - before < 50
        assert not relay.has_flushed

    assert athena.stats().chains == 300


def test_a_closed_store_has_no_links_or_threads_and_says_so(open_athena, backend, postgres):
    before = set(threading.enumerate())
    for _ in range(5):
        with open_athena(store=backend["store"] + "&application_name=brief") as athena:
            athena.memory("ines").add("Hello.")

    eventually(lambda: not links_named("brief", postgres) and set(threading.enumerate()) <= before)
    with pytest.raises(StoreError, match="closed"):
        athena.users()


def test_a_newer_format_or_a_missing_database_is_refused(athena, open_athena, backend, postgres):
    postgres.query("UPDATE athena_meta SET value = '99' WHERE name = 'format'", backend["store"])

    with pytest.raises(StoreError, match="format 99"):
        open_athena()
    with pytest.raises(StoreError, match='"absent" does not exist'):
        open_athena(store=postgres.url("absent"))
    with pytest.raises(StoreError, match="Create the schema"):
        open_athena(store=backend["store"] + "_absent")


def test_a_dump_restores_and_compact_clears_the_tables_files(open_athena, postgres, clock):
    for name in ("live", "restored"):
        postgres.query(f"CREATE DATABASE {name}")
    live = postgres.url("live")
    athena = open_athena(store=live)
    athena.memory("Quillfeather").add([user("My sister Ada lives in Tartu.")] * 5)
    kept = athena.memory("tomas").add("I live in Porto.")
    clock.advance(hours=1)
    athena.consolidate()
    postgres.query("ANALYZE", live)
    [(oid,)] = postgres.query("SELECT oid FROM pg_database WHERE datname = 'live'")

    def files():
        postgres.query("CHECKPOINT")
        return b"".join(p.read_bytes() for p in (postgres.folder / f"data/base/{oid}").iterdir())

    assert b"Tartu" in files()
    athena.erase("Quillfeather")
    athena.compact()
    assert [word for word in (b"Tartu", b"Quillfeather") if word in files()] == []

    dump = subprocess.check_output([postgres.programs / "pg_dump", "--format=custom", live])
    restore = [postgres.programs / "pg_restore", "--dbname", postgres.url("restored")]
    subprocess.run(restore, input=dump, check=True)
    assert open_athena(store=postgres.url("restored")).memory("tomas").window() == kept


def test_a_turn_reads_few_rows_of_a_large_user_among_small_ones(open_athena, backend, postgres):
    with open_athena(store=backend["store"] + "&application_name=counted") as athena:
        for number in range(150):
            athena.memory(f"small{number}").add([user("Hello."), assistant("Hi.")])
        large = athena.memory("large")
        large.add([user(f"Parcel {number} came.") for number in range(8000)])
        for number in range(30):
            large.recall(f"When did parcel {number} come?", budget=300)
            large.add("Thanks.")
    eventually(lambda: not links_named("counted", postgres))  # Each reports its counts as it ends.

    [(rows_read,)] = postgres.query(
        "SELECT seq_tup_read + idx_tup_fetch FROM pg_stat_user_tables "
        "WHERE relid = 'athena_messages'::regclass",
        backend["store"],
    )
    assert 8000 <= rows_read < 20_000  # Loading the index reads each row once.


def test_a_store_of_format_1_is_migrated_whole(open_athena, backend, store, clock):
    shutil.copy(Path(__file__).parents[1] / "formats/format-1.sqlite", store)
    with closing(sqlite3.connect(store)) as file, psycopg.connect(backend["store"]) as server:
        for name, definition in file.execute("SELECT name, sql FROM sqlite_master WHERE sql > ''"):
            server.execute(definition)
            is_table = definition.startswith("CREATE TABLE")
            for row in file.execute(f"SELECT * FROM {name}") if is_table else ():
                server.execute(f"INSERT INTO {name} VALUES ({', '.join(['%s'] * len(row))})", row)
    clock.advance(days=50, hours=1)

    with ThreadPoolExecutor() as threads:  # Two workers start at once.
        migrated, _ = threads.map(lambda _: open_athena(), range(2))

    def everything(athena):
        memory = athena.memory("ines", conversation="spring", agent="scribe")
        said = memory.add(user("I moved to Oslo.", id="oslo")), memory.forget("kayak")
        held = memory.messages(), memory.window(), memory.chains(), memory.facts()
        return said, held, memory.recall("Where do I live?"), athena.users(), athena.stats().pending

    assert everything(migrated) == everything(open_athena(store=store))
    assert migrated.memory("ines").count() == 13
