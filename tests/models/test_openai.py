import traceback

import numpy as np
import pytest

from athena_core import Athena, ModelError, OpenAIEmbedder, OpenAILLM, UnavailableError
from tests.support.chats import user
from tests.support.embedders import BagOfWords
from tests.support.openai_server import SILENCE, OpenAIServer, completion, failure


@pytest.fixture
def server(monkeypatch):
    monkeypatch.delenv("OPENAI_API_KEY", raising=False)
    monkeypatch.delenv("OPENAI_BASE_URL", raising=False)
    with OpenAIServer() as server:
        yield server


def test_a_chat_gets_a_plain_reply_with_the_given_options(server):
    server.usual = completion("Hello.")
    llm = OpenAILLM("small", server.url, max_tokens=50, options={"temperature": 0})

    assert llm.chat([user("Hi")]) == "Hello."
    assert server.requests == [
        {"model": "small", "messages": [user("Hi")], "max_tokens": 50, "temperature": 0}
    ]


def test_vectors_come_in_order_and_in_batches_for_empty_texts_too(server):
    texts = ["red kayak", "", "tax forms", "blue shed", "green tea"]

    vectors = OpenAIEmbedder("tiny", server.url, batch_size=2).embed(texts)

    assert np.array_equal(vectors, BagOfWords().embed(texts))
    assert [len(request["input"]) for request in server.requests] == [2, 2, 1]
    assert "dimensions" not in server.requests[0]


def test_other_dimensions_are_another_vector_space(server):
    short = OpenAIEmbedder("tiny", server.url, dimensions=32)

    assert len(short.embed(["kayak"])[0]) == 32
    assert short.name != OpenAIEmbedder("tiny", server.url).name


def test_a_message_added_during_an_outage_is_found_and_embedded_later(server, store):
    with Athena(store, embedder=OpenAIEmbedder("tiny", server.url)) as athena:
        memory = athena.memory("ines")
        memory.add("The tax forms are in the drawer.")
        server.script.extend([failure(503)] * 50)
        memory.add("My kayak is in the shed.")
        assert "kayak" in memory.search("kayak")[0].message.text
        assert athena.stats().pending

        server.script.clear()
        athena.consolidate()

        assert not athena.stats().pending


@pytest.mark.parametrize(
    ("trouble", "cure"),
    [
        (failure(401, "Bad key sk-hidden for: my diary"), "api_key"),
        (failure(404, "my diary"), "base_url"),
        ((200, {"data": "my diary"}), "wrong shape"),
        (SILENCE, "timeout"),
    ],
)
def test_an_error_names_its_cure_and_no_key_or_text(server, trouble, cure):
    options = {"api_key": "sk-hidden", "timeout": 0.2 if trouble is SILENCE else 30}
    llm, embedder = (kind("m", server.url, **options) for kind in (OpenAILLM, OpenAIEmbedder))
    text = "my diary"
    for attempt in (lambda: llm.chat([user(text)]), lambda: embedder.embed([text])):
        server.script.append(trouble)
        with pytest.raises(UnavailableError, match=cure) as caught:
            attempt()

        shown = f"{traceback.format_exception(caught.value)} {llm!r} {embedder!r}"
        assert "sk-hidden" not in shown
        assert text not in shown


def test_a_stopped_server_is_an_outage():
    with OpenAIServer() as stopped:
        llm = OpenAILLM("small", stopped.url)

    with pytest.raises(UnavailableError, match="could not be reached"):
        llm.chat([user("Hi")])


def test_the_environments_key_is_not_sent_over_plain_http(server, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "sk-for-openai")

    OpenAILLM("small", server.url).chat([user("Hi")])
    OpenAILLM("small", server.url, api_key="local").chat([user("Hi")])

    assert server.keys == ["none", "local"]


@pytest.mark.usefixtures("server")
@pytest.mark.parametrize("kind", [OpenAILLM, OpenAIEmbedder])
@pytest.mark.parametrize(
    ("arguments", "cure"), [(("m",), "api_key"), (("m", "localhost:8080"), "URL"), (("",), "name")]
)
def test_what_can_never_work_is_refused_at_once(kind, arguments, cure):
    with pytest.raises(ModelError, match=cure):
        kind(*arguments)


@pytest.mark.parametrize("indexes", [(2, None, 1), (None, None, None)])
def test_vectors_whose_index_is_left_out_come_in_order(server, indexes):
    rows = [
        {"embedding": [float(index or 0) if any(indexes) else float(n)]}
        | ({"index": index} if index else {})
        for n, index in enumerate(indexes)
    ]
    server.script.append((200, {"data": rows}))

    assert OpenAIEmbedder("gemini", server.url).embed(["a", "b", "c"]) == [[0.0], [1.0], [2.0]]


def test_too_few_vectors_are_an_error(server):
    server.script.append((200, {"data": [{"embedding": [1.0]}]}))

    with pytest.raises(UnavailableError, match="wrong shape"):
        OpenAIEmbedder("tiny", server.url).embed(["a", "b"])


def test_a_server_that_refuses_max_tokens_gets_the_newer_field_from_then_on(server):
    complaint = "'max_tokens' is not supported with this model. Use 'max_completion_tokens'."
    server.script.append(failure(400, complaint))
    server.usual = completion("Hello.")
    llm = OpenAILLM("o4-mini", server.url, max_tokens=50)

    assert [llm.chat([user("Hi")]), llm.reply("Read.", "Hi", {}).text] == ["Hello."] * 2
    limits = [(r.get("max_tokens"), r.get("max_completion_tokens")) for r in server.requests]
    assert limits == [(50, None), (None, 50), (None, 50)]
