"""Processes, threads, forks and kills."""

import asyncio
import subprocess
import sys
import threading

from athena_core import Athena
from tests.support.chats import texts
from tests.support.embedders import BagOfWords
from tests.support.processes import finish, run, start

KILLER = """
import itertools, os, random, signal, time
import faiss  # Loaded once, so that each child gets straight to work.
from tests.support.clock import Clock

def write(life, ready):
    clock = Clock()
    clock.advance(days=100 * life)
    memory = Athena(store, embedder=BagOfWords(), clock=clock).memory("ines")
    for n in itertools.count():
        id = f"word{life}x{n}"
        memory.add([{"id": id, "role": "user", "content": f"My code is {id}."},
                    {"id": f"{id}-reply", "role": "assistant", "content": "Noted."}])
        os.write(1, f"{id} ".encode())
        if not n:
            os.write(ready, b"!")
        clock.advance(hours=1)  # So that every add first closes and distils a chain.

random.seed(7)
for life in range(100):
    started, ready = os.pipe()
    if not (child := os.fork()):
        write(life, ready)
    os.close(ready)
    if life % 10:  # The others are killed as they open the store.
        os.read(started, 1)
    time.sleep(random.uniform(0, 0.012))
    os.kill(child, signal.SIGKILL)
    assert os.waitpid(child, 0)[1] == signal.SIGKILL
    os.close(started)
"""

WRITER = """
from concurrent.futures import ThreadPoolExecutor

def work(thread):
    memory = athena.memory("ines", conversation=f"thread {thread % 2}")
    for n in range(12):
        text = f"entry{sys.argv[2]}x{thread}x{n}"
        memory.add([text, {"id": f"shared {n}", "role": "user", "content": f"shared {n}"}])
        assert memory.search(text)[0].message.text == text
        memory.recall(text)
        memory.window(200)

with Athena(store, embedder=BagOfWords()) as athena, ThreadPoolExecutor(8) as pool:
    list(pool.map(work, range(8)))
"""


def test_every_acknowledged_message_survives_a_hundred_kills(store):
    acknowledged = run(KILLER, store).split()

    with Athena(store, embedder=BagOfWords()) as athena:
        memory = athena.memory("ines")
        ids = [message.id for message in memory.messages()]
        assert len(acknowledged) >= 90
        assert set(acknowledged) <= set(ids)
        assert ids[1::2] == [f"{id}-reply" for id in ids[::2]]
        assert sorted(id for chain in memory.chains() for id in chain.message_ids) == sorted(ids)
        assert all(memory.search(id)[0].message.id == id for id in acknowledged)


def test_four_processes_of_eight_threads_share_one_file(store):
    for process in [start(WRITER, store, n) for n in range(4)]:
        finish(process)

    with Athena(store, embedder=BagOfWords()) as athena:
        memory = athena.memory("ines")
        entries = [f"entry{p}x{t}x{n}" for p in range(4) for t in range(8) for n in range(12)]
        assert sorted(texts(memory.messages())) == sorted(
            entries + [f"shared {n}" for n in range(12)]
        )
        assert sum(len(chain.message_ids) for chain in memory.chains()) == len(entries) + 12


def test_opening_and_closing_leaks_no_thread_or_file(store):
    output = run(
        """
        import os, threading

        def round(n):
            with Athena(store) as athena:
                memory = athena.memory(f"user {n % 50}")
                memory.add("My kayak is in the blue shed.")
                memory.recall("Where is my kayak?")
            return threading.active_count(), len(os.listdir("/dev/fd"))

        print(len({round(n) for n in range(500)}))
        """,
        store,
    )

    assert output == "1\n"


def test_a_program_may_fork_after_opening_and_exit_without_closing(store):
    run(
        """
        import os
        memory = Athena(store).memory("ines")
        memory.add(["before"] * 5)
        memory.recall("before")
        if child := os.fork():
            memory.add("parent")
            assert os.waitpid(child, 0)[1] == 0
            assert memory.search("child")[0].message.text == "child"
        else:
            memory.add(["child"] * 5)
            assert memory.recall("child").items
        """,
        store,
    )

    with Athena(store) as athena:
        assert len(athena.memory("ines").messages()) == 11


def test_importing_makes_no_file_thread_or_connection_and_loads_nothing_heavy(tmp_path):
    program = """
import sys, threading
events = []
sys.addaudithook(lambda name, _: name.startswith(("socket.", "sqlite3.")) and events.append(name))
from athena_core import *
heavy = "faiss onnxruntime langchain_core llama_index openai neo4j psycopg redis pandas pydantic"
print(events, threading.active_count(), [name for name in heavy.split() if name in sys.modules])
"""
    output = subprocess.check_output([sys.executable, "-c", program], cwd=tmp_path, text=True)

    assert output == "[] 1 []\n"
    assert list(tmp_path.iterdir()) == []


async def test_the_event_loop_runs_while_a_slow_embedder_works(store):
    loop = asyncio.get_running_loop()

    class WaitsForTheLoop(BagOfWords):
        def embed(self, texts):
            ticked = threading.Event()
            loop.call_soon_threadsafe(ticked.set)
            ticks.append(ticked.wait(10))
            return super().embed(texts)

    ticks = []
    async with Athena(store, embedder=WaitsForTheLoop()) as athena:
        memory = athena.memory("ines")
        await memory.aadd("My kayak is in the blue shed.")
        await memory.async_("The paddle is there too.")
        await memory.aremember("The shed key is under the mat.")
        await memory.asearch("kayak")
        await memory.aprompt("kayak")
        assert "blue shed" in (await memory.arecall("Where is my kayak?")).text

    assert len(ticks) >= 6
    assert all(ticks)
