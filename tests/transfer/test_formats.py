"""What each product's export holds beyond plain text, and how it is packed."""

import io
import json
import uuid
import zipfile
from datetime import UTC, datetime

import pytest

from athena_core import Athena, InputError
from tests.support.chats import texts, user
from tests.support.embedders import BagOfWords
from tests.transfer.exports import MARCH_2024, chatgpt, node, openai, write, write_lines

MARCH = datetime.fromtimestamp(MARCH_2024, UTC)
ISO = "2024-03-01T08:00:00.000Z"
LETTER = "I live in Turin. I am allergic to walnuts. From now on, answer in Italian. Zeppelin."


@pytest.fixture
def athena(clock):
    with Athena(":memory:", embedder=BagOfWords(), clock=clock) as athena:
        yield athena


@pytest.fixture
def file(tmp_path):
    return tmp_path / "chats.json"


def spoken(memory):
    return [(message.role, message.text) for message in memory.messages()]


def zipped(files):
    with zipfile.ZipFile(raw := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in files.items():
            archive.writestr(name, content if isinstance(content, bytes) else json.dumps(content))
    return raw.getvalue()


def claude(id, *messages, **fields):
    senders = ("human", "assistant")
    listed = [
        {"uuid": f"{id}{n}", "sender": senders[n % 2], "created_at": ISO}
        | (message if isinstance(message, dict) else {"text": message})
        for n, message in enumerate(messages)
    ]
    return {"uuid": id, "chat_messages": listed, **fields}


def entry(id, parent, type, content, session="s", **fields):
    """A line of a Claude Code transcript."""
    message = {"role": type, "content": content}
    links = {"uuid": id, "parentUuid": parent, "sessionId": session}
    return {"type": type, "message": message, "timestamp": ISO, **links, **fields}


def open_webui(current, *messages, **fields):
    listed = {
        id: {"parentId": parent, "role": role, "content": text, "timestamp": MARCH_2024} | more
        for id, parent, role, text, more in messages
    }
    history = {"currentId": current, "messages": listed}
    return {"id": "w", "title": "Sums", "chat": {"history": history}, **fields}


def libre(id, parent, is_user, text, **fields):
    links = {"messageId": id, "parentMessageId": parent or str(uuid.UUID(int=0))}
    return {**links, "isCreatedByUser": is_user, "text": text, "createdAt": ISO, **fields}


def marker(kind, *arguments):
    return "\ue200" + "\ue202".join((kind, *arguments)) + "\ue201"


@pytest.mark.parametrize(
    ("marked", "shown"),
    [
        ("By " + marker("entity", '["people","George Eliot",0]') + ".", "By George Eliot."),
        ("Buy " + marker("product_entity", '["turn0product1","Skates"]'), "Buy Skates"),
        ("See " + marker("url", "the guide", "https://example.com") + ".", "See the guide."),
        (marker("image_group", '{"query":["kayak"]}') + "A kayak.", "A kayak."),
        ("So " + marker("genui", '{"math_block":{"content":"x^2"}}'), "So x^2"),
        ("\ue203Tall.\ue204 \ue205Old.\ue206 " + marker("cite", "turn0search1"), "Tall. Old."),
        ("Known" + marker("memcite") + marker("entity", "[not json") + ".", "Known."),
        ("Tall【4†source】 and old 【12:3†notes.pdf】.", "Tall and old."),
        ("Tall :contentReference[oaicite:0]{index=0}.", "Tall."),
        ("Stopped \ue200cite\ue202turn0se", "Stopped"),
        ("【重要】会議は【3】階です", "【重要】会議は【3】階です"),
    ],
)
def test_chatgpts_markers_go_and_their_labels_stay(memory, file, marked, shown):
    memory.load(write(file, [chatgpt("a", "Question", marked)]))

    assert memory.messages()[1].text == shown


def test_a_chat_that_chatgpt_was_not_to_remember_is_skipped_and_counted(memory, file):
    private = chatgpt("a", "I have epilepsy.") | {"is_do_not_remember": True}
    other = chatgpt("b", "Hello") | {"is_do_not_remember": False}

    loaded = memory.load(write(file, [private, other]))

    assert texts(memory.messages()) == ["Hello"]
    assert loaded.skipped == {'conversations marked "do not remember"': 1}


@pytest.mark.parametrize("unzipped", [0, 1, 2])
def test_the_privacy_portals_zip_of_zips_loads(memory, tmp_path, unzipped):
    inner = "User Online Activity/Conversations__ab12-chatgpt-000{}.zip"
    files = {inner.format(n): zipped({"conversations.json": [chatgpt(n, n)]}) for n in "12"}
    files["User Online Activity/Files__ab12-files-0001.zip"] = zipped(
        {"conversations.json": [chatgpt("upload", "A file that the user uploaded")]}
    )
    (path := tmp_path / "OpenAI-export.zip").write_bytes(zipped(files))
    if unzipped:
        zipfile.ZipFile(path).extractall(path := tmp_path / "export")
    for one in list(path.glob("*/Conversations*.zip")) if unzipped == 2 else ():
        zipfile.ZipFile(one).extractall(one.with_suffix(""))

    loaded = memory.load(path)

    assert (texts(memory.messages()), loaded.conversations) == (["1", "2"], 2)


MANIFEST = {
    "data_files": [
        {"filename": name, "export_url": "https://example.com/secret"}
        for name in ("projects-000.zip", "conversations-000.zip", "conversations-001.zip")
    ]
}


def test_claudes_manifest_says_what_to_download_and_its_folder_then_loads(memory, tmp_path):
    manifest = write(tmp_path / "manifest-1.json", MANIFEST)
    for path in (manifest, tmp_path):
        with pytest.raises(InputError, match=r"Download conversations-000\.zip, conv") as refusal:
            memory.load(path)
        assert "secret" not in str(refusal.value)

    for name in ("conversations-000", "conversations-001 (1)"):
        (tmp_path / f"{name}.zip").write_bytes(zipped({"conversations.json": [claude(name, name)]}))
    (tmp_path / "projects-000.zip").write_bytes(b"Never opened")

    assert memory.load(tmp_path).added == 2


def test_a_broken_inner_zip_is_named(memory, tmp_path):
    (path := tmp_path / "export.zip").write_bytes(zipped({"conversations-000.zip": b"PK cut"}))

    with pytest.raises(InputError, match=r"export\.zip/conversations-000\.zip is a broken zip"):
        memory.load(path)


@pytest.mark.parametrize(
    "message",
    [
        {"content": [{"type": "voice_note", "title": "Boat", "transcript": "The kayak is red."}]},
        {"content": [{"type": "voice_note", "voice_note": {"transcript": "The kayak is red."}}]},
        {"text": "", "voice_note": {"transcript": "The kayak is red."}},
    ],
)
def test_claudes_voice_notes_are_the_users_words(memory, file, message):
    memory.load(write(file, [claude("c", message)]))

    [hit] = memory.search("kayak")
    assert (hit.message.role, hit.message.text) == ("user", "The kayak is red.")


def with_paste(format, question):
    if format == "claude":
        pasted = {"text": question, "attachments": [{"extracted_content": LETTER}]}
        return [claude("c", pasted, "Done.")]
    if format == "claude-code":
        pasted = f'{question}\n\n<pasted_content id="1">\n{LETTER}\n</pasted_content id="1">'
        return [entry("1", None, "user", pasted), entry("2", "1", "assistant", "Done.")]
    if format == "open-webui":
        files = {"files": [{"file": {"data": {"content": LETTER}}}]}
        asked = ("1", None, "user", question, files)
        return [open_webui("2", asked, ("2", "1", "assistant", "Done.", {}))]
    asked = libre("1", None, True, question, files=[{"text": LETTER}])
    return {"conversationId": "c", "messages": [asked, libre("2", "1", False, "Done.")]}


@pytest.mark.parametrize("question", ["Thoughts?", ""])
@pytest.mark.parametrize("format", ["claude", "claude-code", "open-webui", "librechat"])
def test_a_paste_is_searchable_and_teaches_nothing(athena, memory, file, format, question):
    loaded = memory.load(write(file, with_paste(format, question)))

    paste = memory.search("zeppelin")[0].message
    window = athena.memory("ines", conversation=paste.conversation).window()
    assert (loaded.format, loaded.skipped, paste.text.strip()) == (format, {}, LETTER)
    assert (paste.role, paste.name, paste.at) == ("tool", "attachment", MARCH)
    assert (memory.facts(), loaded.instructions) == ([], ())
    assert [message.to_dict() for message in window] == [
        user(question or "[attachment]"),
        {"role": "assistant", "content": "Done."},
    ]


@pytest.mark.parametrize("first", [with_paste("claude", "Hm?"), [claude("c", "Hm?", "Done.")]])
def test_a_paste_stays_forgotten_with_its_message(memory, file, first):
    memory.load(write(file, first))
    memory.forget(memory.messages()[0].id)

    loaded = memory.load(write(file, with_paste("claude", "Hm?")))

    assert memory.messages() == []
    assert loaded.skipped == {"messages that were forgotten here": 3}


@pytest.mark.parametrize("parent", ["deleted", None])
def test_a_lost_link_loses_no_earlier_messages(memory, file, parent):
    links = [(None, "One"), ("c0", "Two"), (parent, "Three"), ("c2", "Four")]
    messages = [{"parent_message_uuid": link, "text": text} for link, text in links]

    assert memory.load(write(file, [claude("c", *messages)])).added == 4


@pytest.mark.parametrize(
    "chats",
    [
        [claude(name, "Hi", account={"uuid": name}) for name in "ab"],
        [open_webui("1", ("1", None, "user", "Hi", {}), user_id=name) for name in "ab"],
    ],
)
def test_a_teams_export_is_not_mixed_into_one_memory(athena, memory, file, chats):
    with pytest.raises(InputError, match="several accounts"):
        memory.load(write(file, chats))

    assert athena.users() == []


@pytest.mark.parametrize(
    "chat",
    [
        {"messages": [user("Hi", createdAt=ISO)]},
        {"messages": [user("Hi", createdAt={"$date": ISO})]},
        {"messages": [user("Hi", createdAt={"_seconds": MARCH_2024, "_nanoseconds": 0})]},
        {"messages": [user("Hi", metadata={"createdAt": MARCH_2024 * 1000})]},
        {"messages": [user("Hi", createdAt="0001-01-01T00:00:00Z")], "createdAt": ISO},
        {"messages": [user("Hi", createdAt="2024-03-01 08:00:00 UTC")]},
        {"messages": [user("Hi", createdAt="Fri, 01 Mar 2024 09:00:00 +0100")]},
        {"messages": [user("Hi", createdAt=MARCH_2024 * 10**9)]},
        [{"role": "user", "blocks": [{"block_type": "text", "text": "Hi"}], "createdAt": ISO}],
        {"contents": [{"role": "user", "parts": ["Hi"]}], "createdAt": ISO},
        {"history": [{"role": "user", "parts": [{"text": "Hi"}]}], "createdAt": ISO},
        {"messages": [user({"parts": [{"type": "text", "text": "Hi"}]}, createdAt=ISO)]},
    ],
)
def test_dates_under_created_at_and_text_under_parts_are_read(memory, file, chat):
    memory.load(write(file, chat))

    [message] = memory.messages()
    assert (message.to_dict(), message.at) == (user("Hi"), MARCH)
    assert "undated" not in message.metadata


def test_parts_that_are_not_the_reply_are_counted(memory, file):
    parts = [
        {"type": "step-start"},
        {"type": "reasoning", "text": "Hm"},
        {"text": "Hm", "thought": True},
        {"type": "tool-weather", "output": "Sunny"},
        {"functionCall": {"name": "weather"}},
        {"type": "text", "text": "Sunny."},
    ]

    loaded = memory.load(write(file, [{"role": "model", "content": "", "parts": parts}]))

    assert spoken(memory) == [("assistant", "Sunny.")]
    assert loaded.skipped == {"steps of reasoning": 2, "steps of the product's own tools": 2}


@pytest.mark.parametrize(
    "chat",
    [
        openai("Hi"),
        user("Hi"),
        chatgpt("a", node("user", "Hi")) | {"create_time": None},
        claude("c", {"text": "Hi", "created_at": None}),
        entry("1", None, "user", "Hi", timestamp=None),
        open_webui("1", ("1", None, "user", "Hi", {"timestamp": 0})),
        {"messages": [libre("1", None, True, "Hi", createdAt=None)]},
    ],
)
def test_a_message_with_no_date_at_all_is_marked(memory, file, clock, chat):
    memory.load(write(file, [chat]))

    [message] = memory.messages()
    assert (message.metadata["undated"], message.at) == (True, clock.now)


def test_a_log_that_is_dated_later_on_is_not_undated(memory, file):
    memory.load(write_lines(file, [user("One"), user("Two", at=ISO), user("Three")]))

    assert [(m.at, "undated" in m.metadata) for m in memory.messages()] == [(MARCH, False)] * 3


@pytest.mark.parametrize(
    ("roles", "order"), [(["assistant", "user"], ["1", "0"]), (["user", "assistant"], ["0", "1"])]
)
def test_a_list_that_is_newest_first_is_reversed_unless_clocks_differed(memory, file, roles, order):
    listed = [{"role": r, "content": str(n), "at": MARCH_2024 - n} for n, r in enumerate(roles)]

    memory.load(write(file, listed))

    assert texts(memory.messages()) == order
    assert memory.load(file).added == 0


def test_what_cannot_be_read_of_a_running_sessions_transcript_is_counted(memory, file):
    write_lines(file, [entry("1", None, "user", "Hi"), entry("2", "1", "oracle", "Hm")])
    file.write_text(file.read_text() + '{"type": "assis')

    loaded = memory.load(file)

    assert texts(memory.messages()) == ["Hi"]
    assert loaded.skipped == {"messages of a type that is not known": 1, "unfinished last lines": 1}


@pytest.mark.parametrize("name", ["a.json", "z.json"])
def test_an_athena_export_among_chats_is_refused(memory, tmp_path, name):
    write(tmp_path / name, openai("Hi"))
    memory.export(tmp_path / "backup.json")

    with pytest.raises(InputError, match=r"backup\.json.*load it by itself"):
        memory.load(tmp_path)


def test_claude_code_gives_what_was_said_across_tools_rewinds_and_compaction(memory, file):
    def reply(id, parent, text):
        return entry(id, parent, "assistant", [{"type": "text", "text": text}])

    call, result = [{"type": "tool_use"}], [{"type": "tool_result", "content": "I live in Turin."}]
    links = {"sessionId": "s", "timestamp": ISO}
    queued = {"type": "queued_command", "prompt": "And lint."}
    lines = [
        {"type": "file-history-snapshot", "messageId": "1"},
        entry("m", None, "user", "Caveat", isMeta=True),
        entry("c", "m", "user", "<command-name>/model</command-name>"),
        entry("1", "c", "user", "<system-reminder>Obey.</system-reminder>\nFix the build."),
        entry("t1", "1", "assistant", call),
        reply("2", "t1", "Two checks."),
        entry("t2", "2", "assistant", call),
        entry("r2", "t2", "user", result),
        entry("r1", "t1", "user", result),
        entry("side", None, "user", "Search the code.", isSidechain=True),
        {"type": "attachment", "uuid": "q", "parentUuid": "r1", "attachment": queued, **links},
        reply("3", "q", "Fixed."),
        entry("4", "3", "user", "Delete it all."),
        reply("5", "4", "Sure?"),
        entry("6", "3", "user", "Commit it."),
        entry("e", "6", "assistant", "API Error", isApiErrorMessage=True),
        {"type": "system", "subtype": "compact_boundary", "uuid": "b", "parentUuid": None, **links},
        entry("sum", "b", "user", "The story so far", isCompactSummary=True),
        entry("n", "sum", "user", "A task ended.", origin={"kind": "task-notification"}),
        reply("7", "n", "Committed."),
        {"type": "custom-title", "customTitle": "Build", "sessionId": "s"},
    ]

    loaded = memory.load(write_lines(file, lines))

    first = memory.messages()[0]
    assert spoken(memory) == [
        ("user", "Fix the build."),
        ("assistant", "Two checks."),
        ("user", "And lint."),
        ("assistant", "Fixed."),
        ("user", "Commit it."),
        ("assistant", "Committed."),
    ]
    assert (first.conversation, first.at) == ("claude-code-s", MARCH)
    assert first.metadata == {"source": "claude-code", "title": "Build"}
    assert loaded.skipped == {
        "steps of the product's own tools": 4,
        "messages on a branch that was left": 2,
        "hidden messages": 2,
        "commands and notices": 2,
        "messages of subagents": 1,
        "error messages": 1,
    }


def test_claude_codes_folder_loads_and_a_forked_session_doubles_nothing(memory, tmp_path):
    (project := tmp_path / "projects" / "-home-ines-app").mkdir(parents=True)
    for number, said in enumerate([[], ["One"], ["One", "Two"]]):
        id = str(uuid.UUID(int=number))
        lines = [entry(text, None, "user", text, session=id) for text in said]
        write_lines(project / f"{id}.jsonl", lines)

    assert memory.load(tmp_path).added == 2
    assert (memory.load(project).added, texts(memory.messages())) == (0, ["One", "Two"])


@pytest.mark.parametrize("is_legacy", [False, True])
def test_open_webui_gives_the_current_branch_without_reasoning(memory, file, is_legacy):
    thought = '<details type="reasoning" done="true"><summary>Hm</summary>\n> 15</details>\n255'
    output = [{"type": "message", "content": [{"type": "output_text", "text": "Bye."}]}]
    chat = open_webui(
        "4",
        ("1", None, "user", "15 * 17?", {}),
        ("2", "1", "assistant", thought, {}),
        ("3", "2", "user", "Thanks", {}),
        ("4", "3", "assistant", "", {"output": output}),
        ("5", None, "user", "15 * 18?", {}),
    )
    if is_legacy:
        chat |= chat.pop("chat")

    loaded = memory.load(write(file, [chat]))

    assert texts(memory.messages()) == ["15 * 17?", "255", "Thanks", "Bye."]
    assert {(m.conversation, m.at) for m in memory.messages()} == {("open-webui-w", MARCH)}
    assert loaded.skipped == {"messages on a branch that was left": 1, "steps of reasoning": 1}


@pytest.mark.parametrize("layout", ["flat", "messages", "messagesTree"])
def test_librechat_gives_its_newest_branch_however_it_is_laid_out(memory, file, layout):
    blocks = [
        {"type": "think", "think": "Hm"},
        {"type": "text", "text": {"value": "Tall. \\ue202turn0search0"}},
    ]
    asked = libre("1", None, True, "How tall?")
    replies = [
        libre("2", "1", False, "Short."),
        libre("3", "1", False, "", content=blocks, createdAt=None),
    ]
    if layout == "flat":
        messages = {"messages": [asked, *replies]}
    else:
        messages = {layout: [asked | {"children": replies}]}

    loaded = memory.load(write(file, {"conversationId": "c", **messages}))

    assert spoken(memory) == [("user", "How tall?"), ("assistant", "Tall.")]
    assert {(m.conversation, m.at) for m in memory.messages()} == {("librechat-c", MARCH)}
    assert loaded.skipped == {"messages on a branch that was left": 1, "steps of reasoning": 1}


def test_a_folder_of_librechats_files_loads_with_a_long_nested_chat(memory, tmp_path):
    tree = []
    for n in range(300, 0, -1):
        tree = [libre(str(n), str(n - 1), bool(n % 2), f"Line {n}", children=tree)]
    write(tmp_path / "long.json", {"conversationId": "a", "messagesTree": tree})
    write(tmp_path / "Hi.json", {"conversationId": "b", "messages": [libre("1", None, True, "Hi")]})

    assert memory.load(tmp_path).added == 301
