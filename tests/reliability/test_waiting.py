"""One user's slow work holds up nobody else, and takes no more memory than it was given."""

import asyncio
import cProfile
import gc
import pstats
import sqlite3
import threading
import tracemalloc
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest

from athena_core import Athena, Clause, Settings
from tests.support.chats import assistant, texts, user
from tests.support.embedders import BagOfWords
from tests.support.patterns import Patterns

WAIT = 20  # Seconds after which a call that should not wait at all has failed.


class Held(Patterns):
    """Stops in `distil` at a chain that starts with "Hold"."""

    def __init__(self):
        self.reached, self.let_go = threading.Event(), threading.Event()

    def distil(self, messages, clauses):
        if messages and messages[0].text.startswith("Hold") and not self.reached.is_set():
            self.reached.set()
            assert self.let_go.wait(2 * WAIT)
        return super().distil(messages, clauses)


@pytest.fixture
def held():
    return Held()


@pytest.fixture
def open_athena(store, clock, held):
    return lambda **more: Athena(store, embedder=BagOfWords(), extractor=held, clock=clock, **more)


@pytest.fixture
def athena(open_athena):
    with open_athena() as athena:
        yield athena


@pytest.fixture
def threads(held):
    with ThreadPoolExecutor() as threads:
        yield threads
        held.let_go.set()


def turn(memory):
    memory.add([user("My kayak is in the shed."), assistant("Noted.")])
    return memory.recall("Where is my kayak?").text, texts(memory.window())


def reads(memory):
    found = memory.recall("kayak", reinforce=False), memory.search("kayak"), memory.facts()
    return *found, memory.window(), memory.messages(), memory.count()


def two_sessions(clock):
    return [user("Hold this.", at=clock().replace(year=2024)), user("And then this.")]


def test_reads_and_exports_go_on_while_another_process_writes(memory, store, threads):
    turn(memory)
    before = reads(memory)

    with closing(sqlite3.connect(store, isolation_level=None)) as other:
        other.execute("BEGIN IMMEDIATE")
        adding = threads.submit(memory.add, "This waits for the lock.")
        for _ in range(20):
            assert threads.submit(reads, memory).result(WAIT) == before
        assert threads.submit(memory.export, store.with_name("export.jsonl")).result(WAIT) == 2
        assert not adding.done()

    assert adding.result(WAIT) == memory.window()[-1:]


def test_an_add_that_is_distilling_holds_up_nobody_and_shows_nothing(
    athena, memory, held, threads, clock
):
    turn(memory)
    before = reads(memory)
    adding = threads.submit(memory.add, two_sessions(clock))
    assert held.reached.wait(WAIT)

    assert len(threads.submit(turn, athena.memory("tomas")).result(WAIT)[1]) == 2
    assert threads.submit(reads, memory).result(WAIT) == before

    held.let_go.set()
    assert adding.result(WAIT) == memory.messages()[2:]


@pytest.mark.parametrize("call", ["recall", "forget", "consolidate"])
def test_no_call_distils_with_the_store_locked(athena, memory, held, threads, clock, call):
    held.reached.set()
    _, said = memory.add(["Hold on, as I live in Tartu.", assistant("Tartu it is.")])
    clock.advance(hours=1)
    if call == "forget":
        athena.consolidate()
    held.reached.clear()
    work = {
        "recall": lambda: memory.recall("Tartu"),
        "forget": lambda: memory.forget(said.id),
        "consolidate": athena.consolidate,
    }
    working = threads.submit(work[call])
    assert held.reached.wait(WAIT)

    assert len(threads.submit(turn, athena.memory("tomas")).result(WAIT)[1]) == 2

    held.let_go.set()
    assert working.result(WAIT)


def test_a_write_that_another_process_overtakes_is_worked_out_again(
    memory, open_athena, held, threads, clock
):
    [secret] = memory.add("I live in Tartu.")
    adding = threads.submit(memory.add, two_sessions(clock))
    assert held.reached.wait(WAIT)

    with open_athena() as other:
        other.memory("ines").add("I work at Fennel.")
        other.memory("ines").forget(secret.id)
    held.let_go.set()

    assert texts(adding.result(WAIT)) == texts(memory.messages())[1:]
    assert texts(memory.facts()) == ["I work at Fennel."]
    chained = [id for chain in memory.chains() for id in chain.message_ids]
    assert sorted(chained) == sorted(message.id for message in memory.messages())


async def test_async_calls_that_wait_for_one_user_leave_threads_for_the_rest(
    athena, memory, held, clock
):
    asyncio.get_running_loop().set_default_executor(ThreadPoolExecutor(1))
    waiting = [asyncio.create_task(memory.aadd(two_sessions(clock)))]
    assert await asyncio.to_thread(held.reached.wait, WAIT)
    waiting += [asyncio.create_task(memory.aadd(f"Number {n}.")) for n in range(50)]

    try:
        async with asyncio.timeout(WAIT):
            assert await athena.memory("tomas").aadd("Hello.")
            assert await memory.awindow() == []
            assert await asyncio.to_thread(int) == 0
        assert not any(task.done() for task in waiting)
    finally:
        held.let_go.set()
    await asyncio.gather(*waiting)

    assert memory.count() == 52


def test_photos_are_not_kept_in_memory(open_athena):
    with open_athena(settings=Settings(max_cached_bytes=4 << 20)) as athena:
        turn(athena.memory("warm-up"))
        tracemalloc.start()
        try:
            for number in range(40):
                url = f"data:image/png;base64,{number}{'A' * 500_000}"
                photo = user([{"type": "image_url", "image_url": {"url": url}}])
                athena.memory(f"user {number % 8}").add(photo)
            gc.collect()
            held, _ = tracemalloc.get_traced_memory()
        finally:
            tracemalloc.stop()

    assert held < 4 << 20


@pytest.mark.parametrize("look", ["chains", "graph"])
def test_looking_costs_in_proportion_to_the_open_items_and_aliases(clock, look):
    class Aliasing(Patterns):
        def read(self, text, before):
            name = text.split()[-1]
            names = ("Noor", "person"), (name, "person")
            return [Clause("fact", text, name, "Noor", "goes by", names=names, additive=True)]

    def calls(count):
        extractor = Patterns() if look == "chains" else Aliasing()
        with Athena(":memory:", embedder=BagOfWords(), extractor=extractor, clock=clock) as athena:
            memory = athena.memory("ines")
            memory.add([f"I still need to call Name{number}" for number in range(count)])
            clock.advance(hours=1)
            athena.consolidate()
            found = (profile := cProfile.Profile()).runcall(getattr(memory, look))
        parts = (
            (one.open_items for one in found)
            if look == "chains"
            else (one.aliases for one in found.entities)
        )
        assert sum(map(len, parts)) == count
        return pstats.Stats(profile).total_calls

    assert calls(1000) < 13 * calls(100)
