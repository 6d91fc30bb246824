import os
import re
import subprocess
import sys

import pytest

from athena_core import InputError
from athena_core.cli import main
from athena_core.cli.demo import Story, play
from tests.support.openai_server import OpenAIServer, completion, failure

REQUEST = "- Don't open with the plate, start with what's unresolved."
EXTRAS = ("pandas", "matplotlib", "openai", "langchain_core", "llama_index", "IPython")


@pytest.fixture(scope="module")
def played(tmp_path_factory):
    story = Story(tmp_path_factory.mktemp("demo"))
    shown = [turn.request[-1]["content"] for turn in story.turns() if turn.show]
    with story.memory(story.last_day) as memory:
        return shown, memory.chains()


def test_the_correction_is_sent_weeks_later_and_an_old_remark_is_found(played):
    (before, after, question, order), _ = played

    assert before == "Brief me on the van in bay two."
    assert REQUEST in after
    assert "behind the green toolbox" in question
    assert "cant wear latex gloves" in order


def test_small_talk_fades_while_a_used_topic_stays_warm_and_is_promoted(played):
    by_day = {chain.conversation: chain for chain in played[1]}
    correction, weather, compressor = by_day["day 1"], by_day["day 2"], by_day["day 3"]

    assert correction.promoted
    assert (weather.state, weather.promoted) == ("faded", False)
    assert (compressor.state, compressor.promoted) == ("warm", True)
    assert compressor.importance < correction.importance


def test_the_demo_prints_what_was_computed_with_no_extra_and_leaves_nothing(played, tmp_path):
    code = f"import sys; sys.modules.update(dict.fromkeys({EXTRAS}))\n"
    code += "from athena_core.cli import main; sys.exit(main(['demo']))"
    plain = {**os.environ, "TMPDIR": str(tmp_path), "PYTHONIOENCODING": "ascii"}

    run = subprocess.run(
        [sys.executable, "-c", code], cwd=tmp_path, env=plain, capture_output=True, text=True
    )

    assert (run.returncode, run.stderr) == (0, "")
    assert run.stdout.count(REQUEST) == 3
    assert re.findall(r"(\d\.\d\d)\W+(warm|faded|open)(, promoted)?", run.stdout) == [
        (f"{chain.heat:.2f}", chain.state, ", promoted" * chain.promoted) for chain in played[1]
    ]
    assert len(run.stdout.splitlines()) < 150
    assert list(tmp_path.rglob("*.db*")) == []


def test_a_model_writes_the_replies_and_is_sent_the_correction(capsys):
    with OpenAIServer() as server:
        server.usual = completion("[bold]Right away.\x1b[2J")
        play(model="small", base_url=server.url)

    printed = capsys.readouterr().out
    assert printed.count("agent    [bold]Right away.") == len(server.requests)
    assert "\x1b" not in printed
    assert "Ford Transit" not in printed
    assert REQUEST in server.requests[-1]["messages"][-1]["content"]


def test_a_failing_server_ends_the_demo_with_one_line(capsys):
    with OpenAIServer() as server:
        server.usual = failure(404)
        assert main(["demo", "--model", "small", "--base-url", server.url]) == 1

    [line] = capsys.readouterr().err.splitlines()
    assert "404" in line


def test_a_server_without_a_model_is_refused():
    with OpenAIServer() as server, pytest.raises(InputError, match="--model"):
        play(base_url=server.url)
