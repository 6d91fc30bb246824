"""A store of every released format opens whole."""

import shutil
from datetime import timedelta
from pathlib import Path

import pytest

from athena_core import Athena
from athena_core.storage.schema import FORMAT
from tests.support.chats import assistant, call, result, texts, user
from tests.support.embedders import BagOfWords


@pytest.fixture(params=range(1, FORMAT + 1))
def athena(request, store, clock):
    shutil.copy(Path(__file__).with_name(f"format-{request.param}.sqlite"), store)
    clock.advance(days=50, hours=1)
    with Athena(store, embedder=BagOfWords(), clock=clock) as athena:
        yield athena


def test_messages_and_windows_are_whole(athena, memory):
    turns = [
        id for name in ("ghent", "french", "passport", "porto") for id in (name, f"{name} reply")
    ]
    assert [m.id for m in memory.messages()] == ["system", *turns, "kayak", "tides", "call", "low"]
    window = athena.memory("ines", conversation="open").window()
    assert [m.to_dict() for m in window] == [user("Find the tides."), call("a"), result("a", "Low")]
    assert texts(athena.memory("ines", conversation="spring").window()) == ["Set by hand"]
    [odd] = athena.memory("tomas", tenant="acme").messages()
    assert (odd.text, odd.name, odd.metadata) == ("豆包 \0 \ud83d", "Tomas", {"n": 1})
    assert odd.at.utcoffset() == timedelta(hours=9)


def test_what_was_learned_is_whole(athena, memory):
    assert {"Porto", "Kestrel"} <= {fact.value for fact in memory.facts()}
    assert [fact.value for fact in memory.facts(as_of="2025-03-10")] == ["Ghent"]
    assert ("Noor", "Kestrel") in [(r.subject, r.object) for r in memory.graph().relations]
    assert texts(athena.memory("ines", agent="scribe").instructions()) == [
        "From now on, answer in French.",
        "Sign every letter.",
    ]


def test_chains_and_pending_work_are_whole(athena, memory):
    ghent, _, passport, _, _, tides = memory.chains()

    assert (ghent.promoted, ghent.state, ghent.summary) == (True, "faded", "I live in Ghent.")
    assert (passport.strength, len(passport.open_items)) == (2, 1)
    assert tides.state == "open"
    assert [work.kind for work in athena.stats().pending] == ["distill", "distill"]


def test_the_index_and_the_hashes_still_work(athena, memory):
    assert memory.search("Where is the kayak?")[0].message.id == "kayak"
    assert "My kayak is in the shed." in memory.recall("Where is the kayak?").text
    resent = [user("My sister Ada lives in Tartu."), assistant("Noted."), user("I moved to Porto.")]
    assert athena.memory("ines", conversation="spring").sync(resent) == []
