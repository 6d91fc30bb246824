import random
import shutil
import sqlite3
from contextlib import closing

import pytest
from redis import Redis

from athena_core import UnavailableError
from tests.support.chats import assistant, bytes_in, call, result, texts, user
from tests.support.embedders import BagOfWords
from tests.support.servers import eventually

BUFFER = "tenant:default:user:ines:conversation:default:buffer"


@pytest.fixture
def backend(store, redis):
    return {"store": store, "cache": redis.fresh(), "embedder": BagOfWords()}


def mark(redis, key, old, new):
    """Change a cached text, so that a read shows where it came from."""
    redis.client.set(key, redis.client.get(key).replace(old, new), keepttl=True)


def test_keys_are_escaped_stamped_and_expire(athena, redis):
    memory = athena.memory("a:b*", tenant="café", conversation="x y")
    memory.add("Hello.")
    memory.window()

    prefix = "tenant:caf%C3%A9:user:a%3Ab%2A:"
    keys = [prefix + end for end in ("conversation:x%20y:buffer", "core")]
    assert sorted(key.decode() for key in redis.client.scan_iter()) == keys
    assert all(redis.client.ttl(key) > 0 for key in keys)
    assert redis.client.hget(keys[1], "stamp").startswith(b"1:")


def test_a_turn_loop_on_two_workers_is_served_from_redis(memory, open_athena, redis, store):
    workers = [memory, open_athena().memory("ines")]
    memory.add("My kayak is in the shed.")
    memory.window()
    mark(redis, BUFFER, b"shed", b"cache")

    for turn in range(20):
        worker = workers[turn % 2]
        worker.recall("Where is my kayak?")
        worker.add(f"Question {turn}?")
        worker.add(assistant(f"Answer {turn}."))
        window = texts(workers[1 - turn % 2].window())
        assert (window[0], len(window)) == ("My kayak is in the cache.", 2 * turn + 3)

    with closing(sqlite3.connect(store)) as database, database:
        database.execute("DELETE FROM athena_messages")
    assert texts(memory.window()) == window


@pytest.mark.parametrize("seed", range(3))
def test_whatever_happens_the_cache_equals_the_store(open_athena, redis, clock, seed):
    pick, workers = random.Random(seed), [open_athena(), open_athena(), open_athena(cache=None)]

    def saying(step):
        words = " so" * pick.choice([0, 5, 80, 30_000 * (step % 50 == 0)])
        text = f"I moved to Town{pick.choice('abc')}. Step {step}{words}"
        turn = [user(text), call(f"c{step}"), result(f"c{step}", "ok"), assistant(text)]
        start = pick.randrange(4)
        return turn[start : pick.randint(start + 1, 4)]

    for step in range(150):
        conversation = pick.choice("ab")
        *cached, plain = [w.memory("ines", conversation=conversation) for w in workers]
        memory, chance = pick.choices([*cached, plain], [5, 5, 1])[0], pick.random()
        if chance < 0.7:
            memory.add(saying(step))
        elif chance < 0.8:
            memory.recall("Where do I live?")
            clock.advance(minutes=20)
        elif chance < 0.86:
            memory.set_window(saying(step) * pick.randrange(2))
        elif chance < 0.9 and (messages := plain.messages()):
            cached[0].forget(pick.choice(messages).id)
        elif key := redis.client.randomkey():
            redis.client.delete(key)  # As eviction would.
        budget, reader = pick.choice([8, 60, 400, 4000]), pick.choice(cached)
        # Every worker reads, since each remembers where its last window started.
        assert [one.window(budget) for one in cached] == [plain.window(budget)] * 2
        assert reader.profile() == plain.profile()


def test_a_buffer_does_not_grow_with_its_conversation(memory, redis):
    for turn in range(150):
        memory.add(f"Turn {turn}." + " word" * 400)
        assert texts(memory.window(1000))[-1].startswith(f"Turn {turn}.")
        assert redis.client.strlen(BUFFER) <= 2**16


def test_two_stores_share_one_redis(memory, open_athena, tmp_path):
    other = open_athena(store=tmp_path / "second.db").memory("ines")
    for count in range(1, 4):
        memory.add("Mine.")
        other.add("Ours.")
        assert texts(memory.window()) == ["Mine."] * count
        assert texts(other.window()) == ["Ours."] * count


def test_a_restored_store_is_not_served_what_came_after_its_backup(open_athena, store, clock):
    with open_athena() as athena:
        athena.memory("ines").add("Before the backup.")
    shutil.copy(store, store.with_name("backup"))
    with open_athena() as athena:
        athena.memory("ines").add("In one future.")
        athena.memory("ines").window()
    shutil.copy(store.with_name("backup"), store)
    open_athena(cache=None).memory("ines").add("In quite another future.")

    assert texts(open_athena().memory("ines").window())[-1] == "In quite another future."


def test_erasing_finds_orphaned_buffers_and_spares_other_keys(athena, memory, redis):
    memory.add("Hello.")
    memory.window()
    redis.client.delete("tenant:default:user:ines:core")
    redis.client.set("tenant:default:user:ines:basket", "their own")

    athena.erase("ines")

    assert redis.client.keys() == [b"tenant:default:user:ines:basket"]


@pytest.mark.parametrize("command", range(2))
def test_a_read_in_flight_leaves_nothing_after_an_erasure(athena, open_athena, redis, command):
    athena.memory("ines").add("I live in Tartu.")
    scripts = []

    class Interrupted(Redis):
        def execute_command(self, name, *arguments, **options):
            if name == "EVAL":
                scripts.append(name)
                if len(scripts) == command + 1:
                    athena.erase("ines")
            return super().execute_command(name, *arguments, **options)

    with Interrupted.from_url(redis.url) as client:
        open_athena(cache=client).memory("ines").window()

    eventually(lambda: not athena.users() and not athena.stats().pending)
    assert redis.contents() == b""


def test_an_erasure_without_the_cache_is_left_to_a_worker_with_it(
    athena, open_athena, redis, clock
):
    memory = athena.memory("ines")
    memory.add("Ada lives in Tartu.")
    memory.window()

    with pytest.raises(UnavailableError, match=r"unfinished.*open it with cache="):
        open_athena(cache=None).erase("ines")

    assert memory.window() == []
    clock.advance(minutes=2)
    athena.memory("tomas").add("Any later write takes it up.")
    eventually(lambda: not redis.client.keys())


def test_turns_go_on_while_it_is_down(athena, memory, open_athena, redis):
    memory.add("My kayak is in the shed.")
    memory.window()

    with redis.down():
        memory.add("My bike is in the hall.")
        assert "kayak" in memory.recall("Where is my kayak?").text
        assert len(open_athena().memory("ines").window()) == 2

    assert len(memory.window()) == 2
    assert b"bike" in redis.client.get(BUFFER)


@pytest.mark.parametrize("given", ["url", "client"])
def test_an_erasure_while_it_hangs_is_finished_later(open_athena, redis, clock, store, given):
    client = Redis.from_url(redis.url, decode_responses=True, socket_timeout=None)
    athena = open_athena(cache=client if given == "client" else redis.url)
    gone, kept = athena.memory("Quillfeather"), athena.memory("tomas")
    for memory in (gone, kept):
        memory.add("First \ud83d.")
        assert memory.window() == memory.window()

    with redis.frozen():
        kept.add("Second.")
        assert len(kept.window()) == 2
        with pytest.raises(UnavailableError, match=r"unfinished.*Redis"):
            athena.erase("Quillfeather")
        assert gone.window() == []

    eventually(lambda: clock.advance(seconds=1) or not athena.stats().pending)
    assert len(kept.window()) == 2
    assert b"Quillfeather" not in redis.contents()
    eventually(lambda: b"Quillfeather" not in bytes_in(store.parent))


def test_a_given_client_is_left_open(open_athena, redis):
    with Redis.from_url(redis.url) as client:
        link = client.client_id()
        open_athena(cache=client).close()
        assert client.client_id() == link
