import json
import random
import stat
import threading

import pytest

from athena_core import Athena, InputError, Settings, StoreError
from tests.support.chats import assistant, texts, user
from tests.support.embedders import BagOfWords
from tests.transfer.exports import TOPICS, live, read_lines, snapshot, write_lines


@pytest.fixture
def file(tmp_path):
    return tmp_path / "ines.jsonl"


@pytest.fixture
def there(clock):
    with Athena(":memory:", embedder=BagOfWords(), clock=clock) as athena:
        yield athena


@pytest.fixture
def here(clock):
    with Athena(":memory:", embedder=BagOfWords(), clock=clock) as athena:
        yield athena


def test_an_empty_store_gets_the_same_memory_and_the_same_future(there, here, clock, file):
    live(there, clock)
    written = there.memory("ines").export(file)

    loaded = here.memory("ines").load(file)

    assert (loaded.format, loaded.added, loaded.skipped) == ("athena", written, {})
    assert written == len(there.memory("ines").messages())
    assert {chain.state for chain in here.memory("ines").chains()} == {"open", "warm", "faded"}
    for _ in range(2):
        assert snapshot(here) == snapshot(there)
        for question in ("Where do I live?", "Where is the kayak?", "Hello"):
            assert here.memory("ines").recall(question) == there.memory("ines").recall(question)
        clock.advance(days=2)


def test_another_embedder_gets_the_same_memory_and_writes_the_same_file(there, clock, file):
    live(there, clock)
    there.memory("ines").export(file)

    with Athena(":memory:", embedder=BagOfWords("other", 48), clock=clock) as here:
        here.load(file)
        here.export(again := file.with_name("again.jsonl"))

        assert snapshot(here) == snapshot(there)
        assert "kayak" in here.memory("ines").search("kayak")[0].message.text
    assert again.read_bytes() == file.read_bytes()


def test_loading_again_changes_nothing_even_days_later(there, here, clock, file):
    live(there, clock)
    written = there.memory("ines").export(file)
    memory = here.memory("ines")
    memory.load(file)
    for _ in range(2):
        before = snapshot(here)

        loaded = memory.load(file)

        assert (loaded.added, loaded.known) == (0, written)
        assert snapshot(here) == before
        clock.advance(days=2)
        memory.recall("Where is the kayak?")
        here.memory("ines", conversation="day1").set_window([user("A newer summary.")])


@pytest.mark.parametrize("seed", range(6))
def test_each_newer_export_brings_a_copy_up_to_date_and_an_older_one_does_nothing(
    there, here, clock, tmp_path, seed
):
    draw, files = random.Random(seed), []
    for number in range(5):
        for _ in range(6):
            memory = there.memory("ines", conversation=draw.choice("ab"))
            memory.add([user(draw.choice(TOPICS)), assistant("Noted.")])
            if draw.random() < 0.3:
                memory.recall(draw.choice(TOPICS))
            if draw.random() < 0.2:
                memory.set_window([user(f"Summary {number}")])
            clock.advance(minutes=draw.choice([1, 1, 1, 90]))
        files.append(tmp_path / f"{number}.jsonl")
        there.export(files[-1])
        here.load(files[-1])
        here.load(draw.choice(files))

        assert here.memory("ines").messages() == there.memory("ines").messages()
        assert here.memory("ines").facts() == there.memory("ines").facts()
        assert snapshot(here)["windows"] == snapshot(there)["windows"]
        assert [(c.id, c.message_ids, c.state) for c in here.memory("ines").chains()] == [
            (c.id, c.message_ids, c.state) for c in there.memory("ines").chains()
        ]


def test_a_user_with_messages_of_their_own_keeps_both(there, here, clock, file):
    live(there, clock)
    there.export(file)
    memory = here.memory("ines", conversation="now")
    own = memory.add([user("My cat is called Miso."), assistant("Sweet.")])

    memory.load(file)
    memory.add("One more thing.")
    clock.advance(hours=1)

    assert memory.messages()[:-1] == [*own, *there.memory("ines").messages()]
    chained = [id for chain in memory.chains() for id in chain.message_ids]
    assert sorted(chained) == sorted(m.id for m in memory.messages() if m.role != "system")
    assert set(texts(memory.facts())) > set(texts(there.memory("ines").facts()))
    assert next(c.strength for c in memory.chains() if "kayak" in c.summary) >= 2


def test_a_conversation_that_went_on_in_both_stores_has_each_message_in_one_chain(
    there, here, clock, file
):
    there.memory("ines").add(TOPICS[0])
    there.export(file)
    here.load(file)
    here.memory("ines").add(TOPICS[4])
    there.memory("ines").add(TOPICS[1])
    clock.advance(hours=1)
    there.export(file)

    here.load(file)

    memory = here.memory("ines")
    assert sorted(id for c in memory.chains() for id in c.message_ids) == sorted(
        message.id for message in memory.messages()
    )
    assert [len(fact.sources) for fact in memory.facts() if "Ghent" in fact.text] == [1]
    assert all(word in " ".join(texts(memory.facts())) for word in ("walnuts", "Tartu"))


def test_what_was_forgotten_here_does_not_come_back_in_any_form(there, here, clock, file):
    there.memory("ines").add([user(TOPICS[1], id="ada"), assistant("Tartu is lovely.")])
    there.export(file)
    here.load(file)
    here.memory("ines").forget("ada")
    there.memory("ines").add("She likes the library.")
    there.memory("ines").set_window([user(TOPICS[1])])
    clock.advance(hours=1)
    there.export(file)

    loaded = here.load(file)
    here.export(file)

    assert (loaded.added, loaded.skipped) == (1, {"messages that were forgotten here": 2})
    assert b"Tartu" not in file.read_bytes()


def test_a_tombstone_travels_without_text_and_still_refuses_its_message(there, here, file):
    history = [user(TOPICS[1], id="ada"), assistant("Tartu is lovely."), user("Next.")]
    there.memory("ines").add(history)
    there.memory("ines").forget("ada")
    there.export(file)

    here.load(file)
    here.memory("ines").sync(history)

    assert b"Tartu" not in file.read_bytes()
    assert texts(here.memory("ines").messages()) == ["Next."]


def test_a_load_deletes_nothing_and_says_so(there, here, file):
    there.memory("ines").add(user(TOPICS[1], id="ada"))
    there.export(file)
    here.load(file)
    there.memory("ines").forget("ada")
    there.export(file)

    assert list(here.load(file).skipped.values()) == [1]
    assert texts(here.memory("ines").messages()) == [TOPICS[1]]


def test_facts_that_outlived_their_messages_under_a_cap_travel_too(here, clock, file):
    settings = Settings(max_stored_tokens=25)
    with Athena(":memory:", embedder=BagOfWords(), clock=clock, settings=settings) as there:
        capped = there.memory("ines")
        for topic in TOPICS:
            capped.add(topic)
            clock.advance(days=1)
        there.export(file)
        here.load(file)

        assert len(capped.messages()) < len(capped.facts())
        assert snapshot(here) == snapshot(there)


class Down:
    def reply(self, instructions, text, schema):
        raise ConnectionError


def test_work_that_waits_for_an_llm_travels(here, clock, file):
    with Athena(":memory:", embedder=BagOfWords(), clock=clock, llm=Down()) as there:
        there.memory("ines").add(TOPICS[1])
        clock.advance(hours=1)
        there.consolidate()
        there.export(file)

    here.load(file)
    here.load(file)

    assert [work.kind for work in here.stats().pending] == ["distill"]


def test_messages_loaded_while_the_embedder_is_down_are_embedded_later(there, clock, file):
    live(there, clock)
    there.export(file)
    embedder = BagOfWords()
    embedder.is_down = True
    with Athena(":memory:", embedder=embedder, clock=clock) as here:
        here.load(file)
        embedder.is_down = False
        here.consolidate()

        assert here.stats().pending == ()
        assert here.memory("ines").search("kayak") == there.memory("ines").search("kayak")


def test_all_users_move_at_once_and_one_can_be_picked_or_renamed(there, here, clock, file):
    live(there, clock)
    live(there, clock, "ines", "acme")
    there.export(file)

    assert here.memory("ines").load(file).skipped == {"other users": 1}
    with pytest.raises(InputError, match="2 users, and none is 'tomas'"):
        here.memory("tomas").load(file)
    here.load(file)

    assert here.users() == there.users()
    assert snapshot(here, tenant="acme") == snapshot(there, tenant="acme")
    there.memory("ines").export(file)
    here.memory("tomas").load(file)
    assert here.memory("tomas").messages() == there.memory("ines").messages()


def test_an_interrupted_load_stores_no_half_of_a_user(there, here, clock, file):
    live(there, clock)
    there.export(file)

    def interrupt(done, total):
        if done > total / 2:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        here.load(file, progress=interrupt)
    assert here.users() == []
    here.load(file)
    assert snapshot(here) == snapshot(there)


def test_an_export_is_whole_while_another_connection_writes(store, tmp_path):
    stop = threading.Event()

    def write():
        with Athena(store, embedder=BagOfWords()) as athena:
            memory = athena.memory("ines")
            while not stop.wait(0.002):
                memory.add([user(random.choice(TOPICS)), assistant("Noted.")])
                memory.recall("kayak")

    with Athena(store, embedder=BagOfWords()) as athena:
        athena.memory("ines").add([user(TOPICS[0]), assistant("Noted.")])
        (writer := threading.Thread(target=write)).start()
        try:
            for number in range(15):
                athena.export(file := tmp_path / f"{number}.jsonl")
                with Athena(":memory:", embedder=BagOfWords()) as copy:
                    added = copy.load(file).added
                    assert added % 2 == 0
                    assert sum(len(c.message_ids) for c in copy.memory("ines").chains()) == added
        finally:
            stop.set()
            writer.join()


def test_an_export_is_private_and_a_failed_one_leaves_the_last_one(there, file):
    file.write_text("old")
    file.chmod(0o644)
    there.memory("ines").add("Hello")
    there.export(file)
    good = file.read_bytes()
    there.close()

    with pytest.raises(StoreError, match="closed"):
        there.export(file)

    assert stat.S_IMODE(file.stat().st_mode) == 0o600
    assert (list(file.parent.iterdir()), file.read_bytes()) == ([file], good)


def test_an_export_replaces_no_store_and_no_folder(store, tmp_path):
    with Athena(store, embedder=BagOfWords()) as athena:
        athena.memory("ines").add("Hello")
        for path in (store, tmp_path, tmp_path / "absent" / "a.jsonl", None):
            with pytest.raises(InputError):
                athena.export(path)
        assert athena.stats().messages == 1


def test_a_file_cut_anywhere_is_refused_whole(there, here, clock, file):
    live(there, clock)
    there.export(file)
    whole = file.read_bytes()
    line_ends = [i + 1 for i, byte in enumerate(whole[:-1]) if byte == 10]

    for end in [*line_ends[::5], line_ends[-1], *range(60, len(whole) - 2, 997)]:
        file.write_bytes(whole[:end])
        with pytest.raises(InputError, match=r"ines\.jsonl, line \d+: .*cut short"):
            here.load(file)
    assert here.users() == []


@pytest.mark.parametrize(
    ("type", "edit", "cause"),
    [
        ("athena-export", {"version": 3}, "Upgrade"),
        ("user", {"name": ""}, "not empty"),
        ("message", {"message": {"role": "king", "content": "x"}}, "role is 'king'"),
        ("message", {"message": {"role": "note", "content": 3}}, "must be a string"),
        ("message", {"at": "soon"}, "ISO text"),
        ("message", {"id": "a\0"}, "NUL"),
        ("message", {"conversation": ""}, "not empty"),
        ("message", {"metadata": [1]}, "must be a dict"),
        ("message", {"id": "another"}, "on no earlier line"),
        ("message", {"type": "memo"}, "'type' must be one of"),
        ("tombstone", {"digest": str(2**70)}, "digest"),
        ("chain", {"importance": float("nan")}, "importance"),
        ("chain", {"strength": 0}, "strength"),
        ("chain", {"used": 1e300}, "used"),
        ("chain", {"members": []}, "members"),
        ("chain", {"conversation": "elsewhere"}, "cannot be in this chain"),
        ("retrieval", {"messages": ["nobody"]}, "on no earlier line"),
        ("note", {"kind": "Spell"}, "no kind of note"),
        ("note", {"kind": "promotion", "fields": {"source": "", "at": 1e300}}, "out of range"),
        ("note", {"kind": "directive", "fields": {"source": "", "at": 1, "text": 2}}, "text"),
    ],
)
def test_an_edited_file_is_refused_with_the_line_and_the_cause(
    there, here, clock, file, type, edit, cause
):
    live(there, clock)
    there.export(file)
    records = read_lines(file)
    next(record for record in records if record["type"] == type).update(edit)

    with pytest.raises(InputError, match=rf"ines\.jsonl, line \d+: .*{cause}"):
        here.load(write_lines(file, records))
    assert here.users() == []


def test_any_field_of_the_wrong_sort_is_refused_or_harmless(there, clock, file):
    live(there, clock)
    there.export(file)
    draw, original = random.Random(1), file.read_text("utf-8").split("\n")[:-1]
    for _ in range(120):
        records = [json.loads(line) for line in original]
        record = draw.choice(records)
        record = record.get("fields", record)
        record[draw.choice(list(record))] = draw.choice(
            [None, -1, 1e18, 2**70, "", "x", "\ud800", "\0", [], ["x"], {}, True]
        )
        with Athena(":memory:", embedder=BagOfWords(), clock=clock) as here:
            try:
                here.load(write_lines(file, records))
            except InputError:
                assert here.users() == []
            else:
                here.memory("ines").recall("Where do I live?")
                snapshot(here)


def test_a_secret_written_into_a_summary_is_masked(there, here, clock, file):
    live(there, clock)
    there.export(file)
    records = read_lines(file)
    next(r for r in records if r["type"] == "chain")["summary"] = "password = hunter2hunter2"

    here.load(write_lines(file, records))

    assert "hunter2" not in here.memory("ines").chains()[0].summary


def test_an_id_with_other_content_refuses_the_user(there, here, file):
    there.memory("ines").add([user("First"), user("There", id="1")])
    there.export(file)
    here.memory("ines").add(user("Here", id="1"))

    with pytest.raises(InputError, match="other content"):
        here.load(file)
    assert texts(here.memory("ines").messages()) == ["Here"]


async def test_the_async_twins_move_a_memory(there, here, file):
    there.memory("ines").add("Hello")

    assert await there.aexport(file) == await there.memory("ines").aexport(file) == 1
    assert (await here.aload(file)).added == (await here.memory("ines").aload(file)).known == 1
