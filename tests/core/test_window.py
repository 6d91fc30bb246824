import sqlite3

import pytest

from athena_core import Athena, Settings
from tests.support.chats import assistant, call, result, texts, user
from tests.support.embedders import BagOfWords

TRAJECTORY = [
    {"role": "system", "content": "You book flights."},
    assistant("How can I help?"),
    user("Compare the flights to Lisbon and to Faro."),
    call("a", "b", arguments='{"date": "2025-05-01"}'),
    result("a", "Lisbon: " + "seat 12A free, " * 20),
    result("b", "Faro: " + "sold out, " * 10),
    assistant("Only Lisbon has seats."),
    user("Book it and mail me."),
    call("c"),
    result("c", "booked"),
    call("d", "e"),
    result("d", "mailed " * 30),
    result("e", "filed"),
    assistant("Done."),
]


def words(text):
    return len(text.split())


def assert_valid(window):
    assert not window or window[0].role == "user"
    awaited = set()
    for message in (one.to_dict() for one in window):
        if message["role"] == "tool":
            awaited.remove(message["tool_call_id"])
        else:
            assert not awaited
            awaited = {one["id"] for one in message.get("tool_calls", ())}
    assert not awaited


@pytest.fixture
def athena(store, clock):
    with Athena(
        store, embedder=BagOfWords(), clock=clock, settings=Settings(count_tokens=words)
    ) as it:
        yield it


def test_the_window_is_a_valid_request_after_every_message_and_at_every_budget(memory):
    for message in TRAJECTORY:
        memory.add(message)
        for budget in range(1, 220):
            window = memory.window(budget)
            assert_valid(window)
            assert sum(words(text) + 4 for text in texts(window)) <= budget

    assert [message.to_dict() for message in memory.window()] == TRAJECTORY[2:]


def test_older_turns_go_whole(memory):
    memory.add(TRAJECTORY)

    assert [message.to_dict() for message in memory.window(120)] == TRAJECTORY[7:]


def test_a_huge_result_is_shortened_and_the_question_stays(memory):
    memory.add([user("What is in the log?"), call("a"), result("a", "error " * 3000)])

    question, _, shortened = memory.window(200)

    assert question.text == "What is in the log?"
    assert shortened.text.startswith("error error")
    assert shortened.to_dict()["content"].endswith("shortened]")
    assert len(memory.messages()[2].text) == 18_000


def test_a_turn_of_very_many_steps_keeps_its_question_and_its_end(memory):
    steps = [message for n in range(300) for message in (call(f"{n}"), result(f"{n}", f"page {n}"))]
    memory.add([user("Read the book."), *steps])

    window = memory.window(100)

    assert_valid(window)
    assert (window[0].text, window[-1].text) == ("Read the book.", "page 299")


def test_each_conversation_has_its_own_window(athena):
    athena.memory("ines", conversation="a").add("one")
    athena.memory("ines", conversation="b").add("two")

    assert texts(athena.memory("ines", conversation="a").window()) == ["one"]


def test_setting_the_window_leaves_the_log_alone(memory):
    memory.add([user("one"), assistant("ONE")])

    memory.set_window([user("other"), assistant("OTHER")])
    memory.add("two")
    assert texts(memory.window()) == ["other", "OTHER", "two"]

    memory.set_window([])
    assert memory.window() == []
    assert texts(memory.messages()) == ["one", "ONE", "two"]


def test_a_forgotten_turn_leaves_a_window_that_was_set_and_cannot_be_set_again(memory):
    history = [user("Ada lives in Tartu."), assistant("Tartu, noted."), user("Next")]
    first = memory.add(history)[0]
    memory.set_window(history)

    memory.forget(first.id)
    assert texts(memory.window()) == ["Next"]

    memory.set_window(history)
    assert texts(memory.window()) == ["Next"]


def test_reading_the_window_costs_the_same_however_long_the_log_is(store, monkeypatch):
    steps, connect = [], sqlite3.connect

    def counting(*args, **kwargs):
        connection = connect(*args, **kwargs)
        connection.set_progress_handler(lambda: steps.append(1), 10)
        return connection

    def cost(memory):
        steps.clear()
        memory.window(200)
        return len(steps)

    monkeypatch.setattr(sqlite3, "connect", counting)
    with Athena(store, embedder=BagOfWords()) as athena:
        short, long = athena.memory("short"), athena.memory("long")
        short.add(["ok"] * 200)
        long.add(["ok"] * 4000)

        assert 0 < cost(long) <= 1.2 * cost(short)
