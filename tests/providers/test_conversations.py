"""Long conversations through each real client, against each provider's rules."""

from functools import partial

import pytest
from langgraph.checkpoint.memory import InMemorySaver

from athena_core import Athena
from tests.providers.clients import LangChainApp, LlamaIndexApp, PlainApp
from tests.providers.servers import ANSWER, ChatCompletions, Claude, Gemini, Responses
from tests.support.adapters import said

RULE = "Give distances in nautical miles."
PLANS = ["", " (steps: 1)", "", " (steps: 2, 1)"]
QUESTIONS = [f"When can boat {n} leave the harbour?{PLANS[n % 4]}" for n in range(40)]
PAUSED, RESTARTED = (9, 25), (25, 32)
WINDOW = 1200
EVERY = (Claude, ChatCompletions, Responses, Gemini)
APPS = {
    "langchain thread": ([Claude], lambda: partial(LangChainApp, saver=InMemorySaver())),
    "langchain trimmed thread": (
        EVERY,
        lambda: partial(LangChainApp, window=WINDOW, saver=InMemorySaver()),
    ),
    "langchain window": (EVERY, lambda: partial(LangChainApp, window=WINDOW)),
    "langchain v1": (
        [Claude, Responses],
        lambda: partial(LangChainApp, window=WINDOW, output_version="v1"),
    ),
    "langchain v0": (
        [Responses],
        lambda: partial(LangChainApp, window=WINDOW, output_version="v0"),
    ),
    "langchain stream": ([Claude], lambda: partial(LangChainApp, window=WINDOW, streaming=True)),
    "llamaindex": (EVERY, lambda: partial(LlamaIndexApp, window=WINDOW)),
    "llamaindex stream": ([Claude], lambda: partial(LlamaIndexApp, window=WINDOW, streaming=True)),
    "plain sync": (EVERY[:3], lambda: partial(PlainApp, history=[])),
    "plain window": (EVERY[:3], lambda: partial(PlainApp, window=WINDOW)),
}


@pytest.mark.parametrize(
    ("name", "provider"), [(name, kind) for name, (kinds, _) in APPS.items() for kind in kinds]
)
async def test_forty_turns_with_tools_thinking_a_pause_and_a_restart(
    name, provider, store, clock, embedder
):
    open_store = partial(Athena, store, clock=clock, embedder=embedder, extractor=False)
    build = APPS[name][1]()
    with provider() as server:
        athena = open_store()
        athena.memory("ines").instruct(RULE)
        app = build(athena, server)
        for n, question in enumerate(QUESTIONS):
            paused = await app.ask(question, pause=n in PAUSED)
            clock.advance(minutes=1)
            if n in RESTARTED:
                athena.close()
                app = build(athena := open_store(), server)
            if paused:
                await app.resume(paused)

    with athena:
        texts = [text for _, text in said(athena) if text == ANSWER or text in QUESTIONS]
    assert texts == [text for question in QUESTIONS for text in (question, ANSWER)]
    assert (server.refusals, len(server.requests)) == ([], 70)
    assert all(RULE in question for question in server.questions)
    sent = str(server.requests[-1])
    assert sent.count(RULE) == 1
    assert QUESTIONS[-2] in sent.replace(repr(server.questions[-1])[1:-1], "")
    is_whole = name in ("langchain thread", "plain sync")
    assert (sent.count(ANSWER) >= 39) == is_whole
