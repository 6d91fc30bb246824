"""A store of every released format opens whole."""

import shutil
import sqlite3
from contextlib import closing
from datetime import timedelta, timezone
from pathlib import Path

import pytest

from athena_core import Athena, rebuild
from athena_core.storage.schema import FORMAT
from tests.support.chats import assistant, bytes_in, call, result, texts, user
from tests.support.embedders import BagOfWords
from tests.support.patterns import Patterns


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


def test_what_an_older_store_held_can_be_deleted_from_its_file(athena, memory, store):
    memory.forget("kayak")
    athena.erase("tomas", tenant="acme")

    assert [word for word in (b"shed", b"omas", b"acme") if word in bytes_in(store.parent)] == []


def test_the_migration_leaves_no_free_space_in_which_old_text_could_stay(store):
    shutil.copy(Path(__file__).with_name("format-1.sqlite"), store)

    Athena(store, embedder=BagOfWords()).close()

    with closing(sqlite3.connect(store)) as database:
        assert database.execute("PRAGMA freelist_count").fetchall() == [(0,)]


@pytest.mark.parametrize("hours", [-11, 13])
@pytest.mark.parametrize("source", ["store", "rebuilt", "its export", "old export"])
def test_messages_of_the_years_1_and_9999_in_an_older_store_work(store, clock, hours, source):
    """Format 1 let `add` store them. Its four users said the same, at each end of both years."""
    old, export = Path(__file__).with_name("format-1-odd-dates.sqlite"), store.with_name("export")
    clock.now = (clock.now + timedelta(days=30)).astimezone(timezone(timedelta(hours=hours)))
    models = {"embedder": BagOfWords(), "extractor": Patterns(), "clock": clock}
    shutil.copy(old, store)
    if source == "rebuilt":
        rebuild(store, extractor=Patterns())
    with Athena(store, **models) as athena:
        athena.export(export)

    with Athena(":memory:" if "export" in source else store, **models) as athena:
        if "export" in source:
            athena.load(export if source == "its export" else old.with_suffix(".jsonl"))
        for name, year in zip(("u0", "u1", "u2", "u3"), (1, 1, 9999, 9999), strict=True):
            memory = athena.memory(name)
            assert {message.at.year for message in memory.messages()} == {year}
            assert "Tartu" in memory.recall("Where do I live?").text
            assert "passport" in memory.recall("What is left to do about my passport?").text
            assert all(
                (memory.chains(), memory.facts(as_of="9999-12-31T00:00Z"), memory.instructions())
            )
