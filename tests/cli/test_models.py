"""Commands that call a model, on a loopback server."""

import signal
import subprocess
import sys

import pytest

from tests.support.openai_server import SILENCE, USAGE, OpenAIServer, completion, failure
from tests.transfer.exports import MARCH_2024, chatgpt, write

TOPICS = 12


@pytest.fixture
def server():
    with OpenAIServer() as server:
        yield server


@pytest.fixture
def model(server):
    return "--model", "any", "--base-url", server.url


@pytest.fixture
def history(tmp_path):
    said = "My friend Ada{0} lives in Tartu, and we decided to sail to island number {0} in June."
    chats = [chatgpt(f"c{n}", said.format(n), "Nice.", at=MARCH_2024 + n) for n in range(TOPICS)]
    return write(tmp_path / "conversations.json", chats)


def test_chat_has_a_window_and_remembers_in_another_conversation(run, server, model):
    server.usual = completion("Very well.\x1b[2J")
    typed = "From now on, answer in French.\n\nMy kayak is in the blue shed.\n"

    first = run("chat", "-u", "ines", *model, "--system", "Be kind.", typed=typed)
    run("chat", "-u", "ines", "-c", "later", *model, typed="Where is my kayak?\n")

    _, second, later = (request["messages"] for request in server.requests)
    assert (first.code, first.out.count("Very well."), "\x1b" in first.out) == (0, 2, False)
    assert [message["role"] for message in second] == ["system", "user", "assistant", "user"]
    assert len(later) == 1
    assert all(words in later[0]["content"] for words in ("blue shed", "French"))


def test_a_chat_that_fails_says_so_and_stores_no_half_turn(run, server, model):
    server.script.append(failure(500))

    result = run("chat", "-u", "ines", *model, typed="Hello\n")

    assert (result.code, result.err.count("\n")) == (1, 1)
    assert run("show", "users", "--json").json == []


def test_an_import_with_an_llm_says_what_it_cost_and_pays_once(run, server, model, history):
    first = run("import", history, "-u", "ines", *model, "--json").json
    again = run("import", history, "-u", "ines", *model, "--json").json

    assert (first["llm_calls"], again["llm_calls"], len(server.requests)) == (TOPICS, 0, TOPICS)
    assert first["llm_input_tokens"] == TOPICS * USAGE["prompt_tokens"]


def test_failed_work_fails_the_command_and_is_finished_later(run, server, model, history):
    working, server.usual = server.usual, failure(429)

    result = run("import", history, "-u", "ines", *model)

    assert result.code == 1
    assert result.err.count("\n") == 2
    assert "429" in run("show", "pending").out
    server.usual = working
    assert run("consolidate", *model, "--json").json["jobs_pending"] == 0


def test_an_interrupted_import_with_an_llm_goes_on_where_it_stopped(
    run, server, model, history, request
):
    working, server.usual = server.usual, SILENCE
    arguments = ["import", str(history), "-u", "ines", *model]
    script = (
        "import signal, sys; signal.signal(signal.SIGINT, signal.default_int_handler); "
        f"sys.path.append({str(request.config.rootpath)!r}); "
        "from athena_core.cli import main; sys.exit(main())"
    )
    command = [sys.executable, "-c", script, *arguments]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        assert server.asked.wait(60)
        process.send_signal(signal.SIGINT)
        assert b"Run the same command" in process.communicate(timeout=60)[1]
    assert process.returncode == 130
    assert len(server.requests) <= 4
    server.usual = working

    assert run(*arguments, "--json").json["jobs_pending"] == 0

    stats = run("show", "stats", "--json").json
    assert (stats["messages"], stats["chains"], stats["llm_calls"]) == (2 * TOPICS, TOPICS, TOPICS)


def test_reembed_converts_a_store_to_a_model_on_a_server(run, server, history):
    remote = "--embedder", "small:latest", "--embedder-url", server.url
    run("import", history, "-u", "ines")

    assert run("reembed", *remote, "--json").json["messages"] == 2 * TOPICS
    assert run("search", "Tartu").code == 1
    assert "Tartu" in run("search", "Tartu", *remote).out


def test_chat_recalls_from_a_team(run, server, model):
    run("instruct", "Never promise a refund.", "--team", "policies")

    run("chat", "-u", "ines", "--shared", "policies", *model, typed="Hello\n")

    assert "Never promise a refund." in server.requests[0]["messages"][0]["content"]
