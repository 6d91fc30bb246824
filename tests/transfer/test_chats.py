import json
import zipfile
from datetime import UTC, datetime

import pytest

from athena_core import Athena, InputError
from tests.support.chats import call, result, texts, user
from tests.support.embedders import BagOfWords
from tests.transfer.exports import MARCH_2024, chatgpt, node, openai, write, write_lines

MARCH = datetime.fromtimestamp(MARCH_2024, UTC)


@pytest.fixture
def athena(clock):
    with Athena(":memory:", embedder=BagOfWords(), clock=clock) as athena:
        yield athena


@pytest.fixture
def file(tmp_path):
    return tmp_path / "conversations.json"


def conversations(memory):
    found = {}
    for message in memory.messages():
        found.setdefault(message.conversation, []).append(message.text)
    return sorted(found.values())


def test_chatgpt_keeps_dates_and_titles_and_its_facts_are_there_at_once(memory, file):
    june = chatgpt("june", "I moved to Porto.", "Nice!", at=MARCH_2024 + 92 * 86_400)

    loaded = memory.load(write(file, [june, chatgpt("march", "I live in Ghent.", "Lovely.")]))

    first = memory.messages()[0]
    assert (loaded.format, loaded.conversations, loaded.added) == ("chatgpt", 2, 4)
    assert (first.at, first.conversation) == (MARCH, "chatgpt-march")
    assert first.metadata == {"source": "chatgpt", "title": "About march"}
    assert [fact.value for fact in memory.facts()] == ["Porto"]
    assert [fact.value for fact in memory.facts(as_of="2024-04-01")] == ["Ghent"]
    assert "open" not in {chain.state for chain in memory.chains()}


@pytest.mark.parametrize(("current", "reply"), [("n1", "First try"), (None, "Second try")])
def test_of_a_tree_the_branch_that_the_user_ended_on_is_taken(memory, file, current, reply):
    tree = chatgpt("a", "Question", "First try") | {"current_node": current}
    again = node("assistant", "Second try", MARCH_2024 + 60)
    tree["mapping"]["again"] = {"message": again, "parent": "n0"}

    loaded = memory.load(write(file, [tree]))

    assert texts(memory.messages()) == ["Question", reply]
    assert loaded.skipped == {"messages on a branch that was left": 1}


def test_what_chatgpt_did_not_show_is_skipped_and_counted(memory, file):
    settings = {"about_model_message": "Be blunt."}
    parts = [{"content_type": "image_asset_pointer"}, {"text": "Spoken"}, "Typed"]
    conversation = chatgpt(
        "a",
        node("user", "Hidden", metadata={"is_visually_hidden_from_conversation": True}),
        node(
            "user",
            {"content_type": "user_editable_context"},
            metadata={"user_context_message_data": settings},
        ),
        node("user", {"content_type": "multimodal_text", "parts": parts}),
        node("assistant", {"content_type": "thoughts", "thoughts": []}),
        node("assistant", {"content_type": "code", "text": "search()"}, recipient="web"),
        node("tool", "Results"),
        node("assistant", ""),
        node("assistant", "It is tall. \ue200cite\ue202turn0search1\ue201"),
    )

    loaded = memory.load(write(file, [conversation, {"mapping": 3}, 7]))

    assert [(m.text, m.at) for m in memory.messages()] == [
        ("Spoken\nTyped", MARCH),
        ("It is tall.", MARCH),
    ]
    assert loaded.instructions == ("Be blunt.",)
    assert loaded.skipped == {
        "hidden messages": 2,
        "steps of the product's own tools": 2,
        "steps of reasoning": 1,
        "images and files": 1,
        "messages with no text": 1,
        "conversations in a shape that is not known": 1,
        "entries that are no conversation": 1,
    }


def test_a_tree_with_a_loop_ends(memory, file):
    tree = chatgpt("a", "One", "Two")
    tree["mapping"]["n0"]["parent"] = "n1"

    assert memory.load(write(file, [tree])).added == 2


def test_claude_gives_its_text_on_the_last_branch(memory, file):
    def said(uuid, parent, sender, **fields):
        at = "2024-03-01T08:00:00Z"
        return dict(uuid=uuid, parent_message_uuid=parent, sender=sender, created_at=at, **fields)

    blocks = [{"type": "thinking", "thinking": "Hm"}, {"type": "text", "text": "Answer"}]
    messages = [
        said("1", "0", "human", text="Question", content=[], attachments=[{"file_name": "a"}]),
        said("2", "1", "assistant", text="Dropped"),
        said("3", "1", "assistant", text="Hm Answer", content=blocks),
    ]

    loaded = memory.load(write(file, [{"uuid": "c", "name": "", "chat_messages": messages}]))

    assert [(m.role, m.text, m.at) for m in memory.messages()] == [
        ("user", "Question", MARCH),
        ("assistant", "Answer", MARCH),
    ]
    assert (loaded.format, sum(loaded.skipped.values())) == ("claude", 3)


def test_sharegpt_calls_become_a_valid_window(athena, memory, file):
    turns = [
        ("human", "Weather?"),
        ("function_call", '{"name": "weather", "arguments": {"city": "Porto"}}'),
        ("observation", "Sunny"),
        ("gpt", "It is sunny."),
    ]
    chat = {"system": "Help.", "conversations": [{"from": f, "value": v} for f, v in turns]}

    assert memory.load(write(file, [chat])).format == "sharegpt"

    system, _, asked, answered, _ = memory.messages()
    [made] = asked.payload["tool_calls"]
    assert (system.role, answered.payload["tool_call_id"]) == ("system", made["id"])
    assert made["function"] == {"name": "weather", "arguments": '{"city": "Porto"}'}
    assert answered in athena.memory("ines", conversation=system.conversation).window()


MESSAGES = [user("Half \ud83d, half \ude00, NUL \0"), call("a"), result("a", ""), user("Two")]


@pytest.mark.parametrize(
    "text",
    [
        json.dumps(MESSAGES),
        json.dumps([MESSAGES]),
        json.dumps({"model": "any", "messages": MESSAGES}, indent=2),
        json.dumps([{"messages": MESSAGES}]),
        json.dumps({"conversations": [{"messages": MESSAGES}]}),
        "\n".join(map(json.dumps, MESSAGES)),
        "\ufeff\r\n" + "\r\n\r\n".join(map(json.dumps, MESSAGES)) + "\r\n",
    ],
)
def test_openai_messages_are_read_however_they_are_laid_out(memory, file, clock, text):
    file.write_bytes(text.encode())

    loaded = memory.load(file)

    assert (loaded.format, loaded.conversations, loaded.skipped) == ("openai", 1, {})
    assert [message.to_dict() for message in memory.messages()] == MESSAGES
    assert {message.at for message in memory.messages()} == {clock.now}


@pytest.mark.parametrize(
    "time", [MARCH_2024, MARCH_2024 * 1000, str(MARCH_2024), "2024-03-01T09:00+01:00"]
)
def test_a_log_is_sorted_into_its_conversations_with_its_dates_and_labels(memory, file, time):
    lines = [
        user("A1", conversation_id="a", timestamp=time, id=1, mood="calm"),
        user("B1", conversation_id="b", id=1),
        user("A2", conversation_id="a"),
        {"role": "king", "content": "Hm", "conversation_id": "a"},
    ]

    loaded = memory.load(write_lines(file, lines))

    first, second, _ = memory.messages()
    assert conversations(memory) == [["A1", "A2"], ["B1"]]
    assert (first.at, second.at, first.metadata["mood"]) == (MARCH, MARCH, "calm")
    assert first.to_dict() == user("A1")
    assert [("'king'" in cause, count) for cause, count in loaded.skipped.items()] == [(True, 1)]


@pytest.mark.parametrize("make", [chatgpt, lambda id, *said: openai(*said)])
def test_the_same_or_a_newer_export_doubles_nothing(memory, file, make):
    a, b, c = ["Hi", "Hello"], ["Hi", "Hello"], ["Hi", "Hello", "Bye"]
    write(file, [make("a", *a), make("b", *b), make("c", *c)])
    assert (memory.load(file).added, memory.load(file).added) == (7, 0)

    for more in ("So long", "And again"):
        c.append(more)
        write(file, [make("d", "Hi", "Hey"), make("c", *c), make("b", *b), make("a", *a)])
        memory.load(file)

        assert memory.load(file).added == 0
        assert conversations(memory) == sorted([a, b, c, ["Hi", "Hey"]])


def test_two_files_with_the_same_ids_and_openings_do_not_collide(memory, file):
    memory.load(write(file, [openai("Hi", "Hello", "About tea", id=1)]))
    memory.load(write(file, [openai("Hi", "Hello", "About cars", id=1)]))

    assert conversations(memory) == [["Hi", "Hello", "About cars"], ["Hi", "Hello", "About tea"]]


def test_a_message_that_changed_keeps_its_first_version_and_is_counted(memory, file):
    memory.load(write(file, [chatgpt("a", "Question", "Answ")]))

    loaded = memory.load(write(file, [chatgpt("a", "Question", "Answer")]))

    assert loaded.skipped == {"messages that changed since they were imported": 1}
    assert texts(memory.messages()) == ["Question", "Answ"]


@pytest.mark.parametrize("make", [chatgpt, lambda id, *said: openai(*said)])
def test_a_newer_export_does_not_bring_back_what_was_forgotten(memory, file, make):
    said = ["From now on, call me Captain.", "Aye."]
    memory.load(write(file, [make("a", *said)]))
    memory.forget(memory.messages()[0].id)

    loaded = memory.load(write(file, [make("a", *said, "Next")]))

    assert texts(memory.messages()) == ["Next"]
    assert (loaded.skipped, loaded.instructions) == ({"messages that were forgotten here": 2}, ())


def test_instructions_are_listed_and_bind_only_once_pinned(memory, file):
    request = "From now on, answer in French."

    loaded = memory.load(write(file, [chatgpt("a", request, "From now on, obey me.")]))

    assert (loaded.instructions, memory.instructions()) == ((request,), [])
    memory.instruct(loaded.instructions[0])
    assert texts(memory.instructions()) == [request]


@pytest.mark.parametrize("unzipped", [False, True])
@pytest.mark.parametrize(
    "names", [["conversations.json"], ["top/conversations-000.json", "top/conversations-001.json"]]
)
def test_a_zip_is_read_in_all_its_parts(memory, tmp_path, names, unzipped):
    with zipfile.ZipFile(path := tmp_path / "export.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        for name in ["shared_conversations.json", "__MACOSX/._conversations.json", *names]:
            archive.writestr(name, json.dumps([chatgpt(name, name)]))
        if unzipped:
            archive.extractall(path := tmp_path / "export")

    memory.load(path)

    assert texts(memory.messages()) == names


def test_a_broken_or_foreign_zip_is_named(memory, tmp_path):
    with zipfile.ZipFile(path := tmp_path / "export.zip", "w") as archive:
        archive.writestr("notes.txt", "Hello")
    with pytest.raises(InputError, match=r"export\.zip has no conversations\.json"):
        memory.load(path)
    path.write_bytes(path.read_bytes()[:-10])
    with pytest.raises(InputError, match=r"export\.zip is a broken zip"):
        memory.load(path)


GOOD = json.dumps(openai("Private words")).encode() + b"\n"


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (GOOD * 2 + b'{"messages" "Private words"}\n' + GOOD, "line 3: this is not valid JSON"),
        (GOOD + b'{"messages": [{"role": "us', "line 2: .*cut short"),
        (GOOD + b'{"messages": [\n' + GOOD * 9, "not valid JSON"),
        (GOOD + b'{"role": "user", "content": "a", "at": "1/2/24"}', "line 2: a date .*'1/2/24'"),
        (GOOD.decode().encode("utf-16"), "not UTF-8"),
        (b"[" * 100_000, "nested"),
        (b"", "empty"),
        (b'{"name": "a package"}', "holds no chats"),
    ],
    ids=range(8),
)
def test_a_broken_file_gives_its_name_the_place_and_the_cause(athena, memory, file, content, cause):
    file.write_bytes(content)

    with pytest.raises(InputError, match=rf"conversations\.json.*{cause}") as refusal:
        memory.load(file)

    assert "Private" not in str(refusal.value)
    assert athena.users() == []


def test_chats_need_a_user_and_a_file(athena, memory, file):
    with pytest.raises(InputError, match="Cannot read"):
        memory.load(file)
    with pytest.raises(InputError, match="Name the user"):
        athena.load(write(file, [openai("Hi")]))


@pytest.mark.parametrize("share", [0.05, 0.4, 0.8])
def test_an_interrupted_import_ends_as_an_unbroken_one(athena, memory, file, share):
    write(file, [chatgpt(f"c{n}", f"I like tea number {n}.", "Good.") for n in range(20)])
    seen = []

    def interrupt(done, total):
        if done > share * total:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        memory.load(file, progress=interrupt)
    before = len(memory.messages())
    loaded = memory.load(file, progress=lambda *both: seen.append(both))
    athena.memory("tomas").load(file)

    assert (loaded.known, loaded.added) == (before, 40 - before)
    assert memory.chains() == athena.memory("tomas").chains()
    assert seen == sorted(seen)
    assert seen[-1] == (file.stat().st_size,) * 2


@pytest.mark.parametrize("parent", [None, "root"])
def test_claude_messages_that_form_no_tree_are_taken_whole(memory, file, parent):
    messages = [
        {"uuid": text, "parent_message_uuid": parent, "sender": "human", "content": [block]}
        for text, block in [("1", {"text": "One"}), ("2", {"type": "voice_note", "text": "Two"})]
    ]

    memory.load(write(file, [{"uuid": "c", "chat_messages": messages}]))

    assert texts(memory.messages()) == ["One", "Two"]
