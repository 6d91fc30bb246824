"""Claude's signed thinking and its prompt cache."""

from functools import partial

import anthropic
import pytest
from langchain_anthropic.middleware import AnthropicPromptCachingMiddleware
from langgraph.checkpoint.memory import InMemorySaver
from llama_index.core.chat_engine import SimpleChatEngine

from athena_core import Athena
from athena_llamaindex import AthenaMemory
from tests.langchain.agents import recipe_graph
from tests.providers.clients import (
    EPHEMERAL,
    LangChainApp,
    LlamaIndexApp,
    PlainApp,
    langchain_model,
    llamaindex_llm,
)
from tests.providers.servers import ANSWER
from tests.support.adapters import FACT, QUESTION

RULE = "Give distances in nautical miles."
STEPS = f"{QUESTION} (steps: 1, 1, 1)"
PAUSING = {
    "langchain": lambda: partial(LangChainApp, saver=InMemorySaver()),
    "llamaindex": lambda: LlamaIndexApp,
    "plain": lambda: partial(PlainApp, history=[]),
}
every_app = pytest.mark.parametrize("name", PAUSING)


def caching(ttl="5m"):
    return [AnthropicPromptCachingMiddleware(ttl=ttl)]


def test_the_server_refuses_thinking_whose_context_is_gone(athena, known, claude):
    app = PlainApp(athena, claude)
    asked = {"role": "user", "content": QUESTION}
    [reply], _ = app.step(app.memory.prompt(asked))

    with pytest.raises(anthropic.BadRequestError, match="different conversation"):
        app.step([asked, reply, asked])


@every_app
async def test_a_turn_keeps_its_own_thinking_through_a_pause(athena, known, claude, clock, name):
    app = PAUSING[name]()(athena, claude)
    await app.ask("Hello.")

    paused = await app.ask(STEPS, pause=True)
    clock.advance(days=2)
    athena.memory("ines", conversation="other").add("My kayak needs a new seat.")
    await app.resume(paused)

    assert (len(claude.requests), claude.thinking_lost) == (5, 0)
    assert all(FACT in question for question in claude.questions[1:])


@every_app
async def test_a_turn_goes_on_after_a_restart_that_changes_its_context(
    claude, store, clock, embedder, name
):
    build = PAUSING[name]()
    with Athena(store, clock=clock, embedder=embedder) as athena:
        paused = await build(athena, claude).ask(STEPS, pause=True)
        athena.memory("ines").instruct(RULE)

    with Athena(store, clock=clock, embedder=embedder) as athena:
        await build(athena, claude).resume(paused)

    *_, newest, _ = claude.requests[-1]["messages"]
    assert (len(claude.requests), newest["content"][0]["type"]) == (4, "thinking")


@pytest.mark.parametrize("name", ["langchain", "plain"])
async def test_what_is_forgotten_in_a_pause_goes_with_its_thinking(athena, known, claude, name):
    app, memory = PAUSING[name]()(athena, claude), athena.memory("ines")
    paused = await app.ask(STEPS, pause=True)

    memory.forget(memory.messages()[0].id)
    await app.resume(paused)

    assert [FACT in question for question in claude.questions] == [True, False, False, False]


async def test_an_instruction_lasts_through_a_turn_unless_it_is_unpinned(athena, claude):
    app = PlainApp(athena, claude, history=[])
    app.memory.add(f"From now on, always {RULE.lower()}")
    await app.ask(STEPS)
    assert claude.thinking_lost == 0

    paused = await app.ask(STEPS, pause=True)
    app.memory.forget(app.memory.instructions()[0].id)
    await app.resume(paused)

    assert len(set(claude.questions[:4])) == 1
    assert claude.questions[4] != claude.questions[5] == claude.questions[7]


async def test_a_tool_loop_may_move_between_two_workers(claude, store, clock, embedder):
    history = []
    with (
        Athena(store, clock=clock, embedder=embedder) as one,
        Athena(store, clock=clock, embedder=embedder) as other,
    ):
        first, second = (PlainApp(athena, claude, history=history) for athena in (one, other))
        history += await first.ask(STEPS, pause=True)
        one.memory("ines").instruct(RULE)
        reply, results = second.step(second.memory.prompt(history))
        history += reply

        await first.resume(results)

    assert len(claude.requests) == 4


@pytest.mark.parametrize("words", [3, 3000])
async def test_long_thinking_and_results_in_a_full_window_are_accepted(athena, claude, words):
    athena.memory("ines").instruct(RULE)
    app = LangChainApp(athena, claude, window=300)
    claude.thought, app.result = "hmm " * 2000, "tide " * words

    for n in range(8):
        await app.ask(f"Boat {n}? (steps: 1, 1)")

    assert len(claude.requests) == 24
    assert words > 3 or claude.thinking_lost == 0
    assert max(str(request).count("tide ") for request in claude.requests) < 600


def test_a_chat_engine_holds_a_conversation(athena, known, claude):
    memory = AthenaMemory.from_defaults(athena, "ines")
    engine = SimpleChatEngine.from_defaults(llm=llamaindex_llm(claude), memory=memory)

    for text in (QUESTION, "Thanks.", "Bye."):
        engine.chat(text)

    assert FACT in claude.questions[0]
    assert len(claude.requests[-1]["messages"]) == 5


def test_the_manuals_recipe_for_a_graph_keeps_a_turns_thinking(athena, known, claude):
    graph = recipe_graph(athena, langchain_model(claude))

    for _ in range(3):
        graph.invoke({"messages": STEPS}, {"configurable": {"user": "ines", "thread_id": "t1"}})

    assert (len(claude.requests), claude.thinking_lost) == (12, 0)


CACHING = {
    "langchain thread": lambda: partial(LangChainApp, saver=InMemorySaver(), before=caching("1h")),
    "langchain window": lambda: partial(LangChainApp, before=caching()),
    "langchain v1": lambda: partial(LangChainApp, before=caching(), output_version="v1"),
    "langchain model": lambda: partial(LangChainApp, model_kwargs={"cache_control": EPHEMERAL}),
    "llamaindex": lambda: partial(LlamaIndexApp, cache_control=EPHEMERAL),
    "plain": lambda: partial(PlainApp, cache_control=EPHEMERAL),
}


@pytest.mark.parametrize("name", CACHING)
async def test_all_but_the_last_turn_is_cached_on_nine_turns_in_ten(athena, claude, name):
    athena.memory("ines").instruct(RULE)
    turn = sum(4 + athena.settings.count_tokens(text) for text in ("Boat 10?", ANSWER))
    app = CACHING[name]()(athena, claude, window=20 * turn + 10)

    for n in range(10, 60):
        await app.ask(f"Boat {n}?")

    assert max(len(request["messages"]) for request in claude.requests) == 41
    assert claude.uncached[:20] == [0] + [1] * 19
    assert sum(turns > 1 for turns in claude.uncached[20:]) <= 3


async def test_turns_with_tools_are_cached_too(athena, known, claude):
    app = LangChainApp(athena, claude, saver=InMemorySaver(), before=caching())

    for _ in range(8):
        await app.ask(f"{QUESTION} (steps: 2, 1)")

    assert claude.uncached == [0] + [1] * 7


async def test_no_breakpoint_is_added_unasked_or_beyond_the_limit(athena, claude):
    marked = [{"type": "text", "text": "The charts.", "cache_control": EPHEMERAL}]
    plain, full = LangChainApp(athena, claude), LangChainApp(athena, claude, before=caching())

    for _ in range(2):
        await plain.ask("Hello.")
    await full.ask([{"role": "user", "content": marked}])

    assert [str(request).count("cache_control") for request in claude.requests] == [0, 0, 4]


def test_a_breakpoint_on_the_question_moves_to_where_it_will_be_read(athena, claude):
    athena.memory("ines").instruct(RULE)
    app, history = PlainApp(athena, claude), []

    for n in range(6):
        block = {"type": "text", "text": f"Boat {n}?"}
        asked = {"role": "user", "content": [{**block, "cache_control": EPHEMERAL}]}
        reply, _ = app.step(app.memory.prompt([*history, asked]))
        history += [{"role": "user", "content": [block]}, *reply]

    assert claude.uncached == [0] + [1] * 5
    assert all(str(request).count("cache_control") == 1 for request in claude.requests)
