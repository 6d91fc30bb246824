import pytest

from tests.support.openai_server import OpenAIServer, completion


@pytest.mark.parametrize(
    ("answer", "shown", "cause"),
    [
        (completion(None, refusal="I cannot help."), "I cannot help.", "refused"),
        (completion("", finish="content_filter"), "", "refused"),
        (completion("The first half", finish="length"), "The first half", "cut off"),
        (completion(None, finish="length"), "", "cut off"),
        (completion(" "), "", "empty"),
    ],
)
def test_a_refusal_or_a_cut_off_reply_is_said_and_not_stored(run, answer, shown, cause):
    with OpenAIServer() as server:
        server.script.append(answer)
        result = run("chat", "-u", "ines", "--model", "m", "--base-url", server.url, typed="Hi\n")

    assert (result.code, result.out.strip()) == (1, shown)
    assert cause in result.err
    assert run("show", "users", "--json").json == []
