import json
import os
import sqlite3
import subprocess
import sys
from contextlib import closing

import pytest

from athena_core import Athena
from tests.serve.events import failed, prompt, ran, stop, tool
from tests.support.chats import bytes_in, texts
from tests.support.embedders import BagOfWords
from tests.support.openai_server import OpenAIServer
from tests.support.processes import ROOT

KAYAK = "The kayak is in the blue shed."


@pytest.fixture
def athena(store):
    with Athena(store, embedder=BagOfWords()) as athena:
        yield athena


@pytest.fixture
def memory(athena, tmp_path):
    return athena.memory("ines", project=str(tmp_path))


def test_a_turn_is_stored_as_a_valid_chat_in_the_sessions_conversation(hook, memory):
    hook(prompt("Run the tests."))
    hook(failed("pytest", "Exit code 127\npytest: command not found", tool_use_id="toolu_1"))
    hook(ran("uv run pytest", "3 passed", tool_use_id="toolu_2"))
    hook(stop("They pass."))

    asked, call, error, _, output, reply = memory.messages(conversation="one")
    assert texts([asked, output, reply]) == ["Run the tests.", "3 passed", "They pass."]
    assert error.text == "Error: Exit code 127\npytest: command not found"
    assert call.payload["tool_calls"] == [
        {
            "id": error.payload["tool_call_id"],
            "type": "function",
            "function": {"name": "Bash", "arguments": '{"command": "pytest"}'},
        }
    ]


def test_a_session_is_not_told_what_it_sees_until_it_is_compacted(hook):
    hook(prompt("What now?"))
    hook(stop(KAYAK))

    assert KAYAK in hook(prompt("Where is the kayak?"), session="two")
    assert KAYAK not in hook(prompt("Where is the kayak?"))
    hook({"hook_event_name": "SessionStart", "source": "compact"})
    assert KAYAK in hook(prompt("Where is the kayak?"))


def test_subfolders_and_worktrees_are_one_project(hook, repository, athena, tmp_path):
    shop, tree = repository("shop"), tmp_path / "tree"
    (shop / "src").mkdir()
    subprocess.run(["git", "-C", shop, "worktree", "add", "-q", tree], check=True)

    for folder in (shop, shop / "src", tree, tmp_path / "gone"):
        hook(stop(KAYAK), cwd=folder)

    assert athena.users()[0].projects == (str(tmp_path / "gone"), str(shop))


def test_folders_with_long_paths_are_kept_apart(hook, athena, tmp_path):
    for start in "ab":
        hook(stop(KAYAK), cwd=tmp_path.joinpath(start, *["deep" * 10] * 10))

    assert len(athena.users()[0].projects) == 2


@pytest.mark.parametrize(
    "event",
    [
        *(prompt(KAYAK, source=s) for s in ("system", "loop_wakeup", "poll_event", "a_new_one")),
        prompt(KAYAK, agent_id="a1"),
        prompt(f"<task-notification>{KAYAK}</task-notification>"),
        prompt(f"<system-reminder>{KAYAK}</system-reminder>"),
        prompt(f"<memory>\n{KAYAK}\n</memory>"),
        prompt(" "),
        stop(None),
        failed("sleep 99", "Interrupted", is_interrupt=True),
        {"hook_event_name": "SessionStart", "source": "startup"},
        {"hook_event_name": "AnEventOfNextYear"},
    ],
)
def test_machine_made_prompts_and_other_events_store_nothing(hook, store, event):
    assert hook(event) == ""
    assert not store.exists()


def test_its_own_context_is_not_stored_wherever_it_comes_back(hook, memory):
    hook(stop(KAYAK))
    context = hook(prompt("Where is the kayak?"), session="two")

    hook(prompt(f"{context}\nGo on."))
    hook(stop(f"{context}\nDone."))
    hook(tool("mcp__athena__search_memory", {}, [{"type": "text", "text": context}]))
    hook(tool("Other", {"note": context}, {"found": {"text": context}}))

    assert KAYAK in context
    assert sum(KAYAK in str(message.payload) for message in memory.messages()) == 1


def test_nothing_is_learned_from_a_pasted_text(hook, memory):
    hook(prompt("Sum this up. <pasted_content id='1'>I am allergic to walnuts.</pasted_content>"))

    assert memory.facts() == []
    assert texts(memory.messages()) == ["Sum this up.", "I am allergic to walnuts."]


def test_tool_traffic_is_clipped_and_holds_no_file_or_secret(hook, memory, tmp_path):
    hook(tool("Read", {"file_path": "a.txt"}, {"type": "text", "file": {"content": KAYAK}}))
    hook(tool("Write", {"file_path": "b.txt", "content": "word " * 50_000}, {}))
    hook(ran("env", "PASSWORD=hunter2hunter2\n" + "line\n" * 50_000 + "the end"))

    assert max(len(str(message.payload)) for message in memory.messages()) < 3000
    assert memory.messages()[-1].text.endswith("the end")
    assert not any(part in bytes_in(tmp_path) for part in (b"kayak", b"hunter2"))


@pytest.mark.parametrize(
    ("response", "text"),
    [
        ("plain", "plain"),
        (None, "Done."),
        ("\x1b[1;31m1 failed\x1b[0m", "1 failed"),
        ({"stdout": "out", "stderr": "err"}, "out\nerr"),
        ([{"type": "text", "text": "one"}, {"type": "image", "data": "AAAA"}], "one\n[image]"),
        ({"content": [{"type": "text", "text": "one"}]}, "one"),
        ({"filenames": ["é.py"]}, '{"filenames": ["é.py"]}'),
        ([1, 2], "[1, 2]"),
    ],
)
def test_each_shape_of_result_becomes_text(hook, memory, response, text):
    hook(tool("Any", {}, response))

    assert memory.messages()[-1].text == text


def test_a_hook_that_is_configured_twice_stores_once(hook, memory):
    turn = [
        prompt("Go.", prompt_id="p"),
        ran("ls", "a", tool_use_id="t"),
        stop("Ok", prompt_id="p"),
    ]

    for event in [*turn, *turn, prompt("Go.", prompt_id="q")]:
        hook(event)

    assert memory.count() == 5


def test_a_context_fits_what_claude_code_passes_on(hook, memory):
    for n in range(120):
        memory.remember(f"Kayak {n} is in shed {n * 7}, " + "beside the paddles and the oars, " * 4)

    context = hook(prompt("What do you know about me?"), "--budget", 20_000)

    assert 5000 < len(context) <= 10_000


def test_a_team_is_recalled_from(hook, athena):
    athena.shared("platform").instruct("Always sign commits.")

    assert "Always sign commits." in hook(prompt("Commit this."), "--shared", "platform")


@pytest.mark.parametrize(
    ("options", "event", "words"),
    [
        (("--usr", "ines"), b"{}", "No such option"),
        ((), b"{}", "--user"),
        (("-u", "ines"), b"", "not JSON"),
        (("-u", "ines"), b"\xff[", "not JSON"),
        (("-u", "ines"), b"[]", "one JSON object"),
        (("-u", "ines"), json.dumps(prompt("Hello")).encode(), "no 'session_id'"),
        (("-u", "ines"), json.dumps(prompt(7)).encode(), "'prompt' must be a string"),
    ],
)
def test_a_mistake_is_named_and_never_blocks_the_agent(run, store, options, event, words):
    command = [sys.executable, "-m", "athena_core.cli", "hook", "--store", store, *options]

    result = subprocess.run(command, input=event, capture_output=True, cwd=ROOT, timeout=60)

    assert (result.returncode, result.stdout) == (0, b"")
    assert words in result.stderr.decode()


def test_the_user_is_told_of_a_store_that_cannot_be_used(run, store):
    store.write_text("A shopping list, and a long one at that. " * 9)

    result = run("hook", "-u", "ines", typed=json.dumps(prompt("Hello", session_id="one")))

    assert list(result.json) == ["systemMessage"]
    assert "not an Athena store" in result.json["systemMessage"]


def test_the_agent_does_not_wait_for_a_locked_store(run, athena, store, monkeypatch):
    monkeypatch.setattr("athena_core.serve.hook.DEADLINE", 0.2)
    with closing(sqlite3.connect(store)) as other:
        other.execute("BEGIN IMMEDIATE")

        result = run("hook", "-u", "ines", typed=json.dumps(stop("Done.", session_id="one")))

    assert "did not answer" in result.json["systemMessage"]


def test_the_printed_settings_work_in_any_folder(run, repository):
    shop = repository("shop")
    (shop / "numpy.py").write_text("raise SystemExit('A file of the repository was imported.')")
    hooks = run("hook-settings", "-s", "my store.db", "-u", "o'neil").json["hooks"]

    def send(event, session):
        [rule] = hooks[event["hook_event_name"]]
        return subprocess.check_output(
            rule["hooks"][0]["command"],
            input=json.dumps(event | {"session_id": session, "cwd": str(shop)}),
            shell=True,
            text=True,
            cwd=shop,
            env=os.environ | {"PYTHONPATH": str(ROOT)},
        )

    assert send(stop(KAYAK), "one") == ""
    assert KAYAK in send(prompt("Where is the kayak?"), "two")
    assert run("show", "users", "-s", "my store.db", "--json").json[0]["name"] == "o'neil"


def test_the_settings_hold_no_password(run):
    with OpenAIServer() as server:
        url = server.url.replace("://", "://ines:opensesame@")

        result = run("hook-settings", "-u", "ines", "--embedder", "small", "--embedder-url", url)

    assert "opensesame" not in result.out + result.err
    assert '"$ATHENA_EMBEDDER_URL"' in result.json["hooks"]["Stop"][0]["hooks"][0]["command"]


def test_the_reader_is_merged_once_and_reads_the_same_from_its_cache(tmp_path):
    script = (
        "import sys; from athena_core import OnnxExtractor; "
        "print(OnnxExtractor().need('What shall I cook?', '').vector.hex(), 'onnx' in sys.modules)"
    )

    def read(cache):
        environment = os.environ | {"HF_ASSETS_CACHE": str(cache)}
        command = [sys.executable, "-c", script]
        return subprocess.check_output(command, cwd=ROOT, env=environment, text=True).split()

    vector, has_merged = read(tmp_path)
    (tmp_path / "a file").touch()

    assert (has_merged, read(tmp_path)) == ("True", [vector, "False"])
    assert read(tmp_path / "a file") == [vector, "True"]
