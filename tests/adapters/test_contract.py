"""What every adapter promises. A new adapter passes it by adding a driver to `DRIVERS`.

A driver runs one turn of a real agent whose model gives the replies, and returns the text of each
message of each model call. `delegate` is a driver's turn for the agent's `helper` tool to run.
"""

import ast

import pytest
from langchain.agents import create_agent
from langchain_core.tools import tool
from llama_index.core.agent.workflow import FunctionAgent

import athena_langchain
import athena_llamaindex
from athena_core import InputError
from tests.support.adapters import FACT, QUESTION, roles, said, strength
from tests.support.processes import ROOT
from tests.support.scripted import Call, ScriptedChatModel, ScriptedLLM


def tools_with(delegate):
    async def tide() -> str:
        """Give the time of high tide."""
        return "At noon."

    async def helper() -> str:
        """Ask a subagent."""
        await delegate()
        return "Done."

    return [tide, helper]


async def langchain(athena, text, *replies, user="ines", delegate=None, **options):
    model = ScriptedChatModel(replies=list(replies))
    memory = athena_langchain.AthenaMiddleware(athena, user, **options)
    agent = create_agent(model, list(map(tool, tools_with(delegate))), middleware=[memory])
    await agent.ainvoke({"messages": text}, {"configurable": {"thread_id": "default"}})
    return [[message.text for message in call] for call in model.sent]


async def llamaindex(athena, text, *replies, user="ines", delegate=None, **options):
    llm = ScriptedLLM(replies=list(replies))
    memory = athena_llamaindex.AthenaMemory.from_defaults(athena, user, **options)
    await FunctionAgent(llm=llm, tools=tools_with(delegate)).run(text, memory=memory)
    return [[message.content or "" for message in call] for call in llm.sent]


DRIVERS = [langchain, llamaindex]
pytestmark = pytest.mark.parametrize("turn", DRIVERS)


async def test_a_turn_recalls_once_and_stores_each_message_once(athena, known, turn):
    calls = await turn(athena, QUESTION, Call("tide"), Call("tide"))

    assert len({call[0] for call in calls}) == 1
    assert (len(calls), calls[0][0].count(FACT)) == (3, 1)
    assert calls[0][0].endswith(QUESTION)
    assert strength(athena) == 2
    assert roles(athena)[1:] == ["user", *["assistant", "tool"] * 2, "assistant"]


async def test_a_context_is_neither_stored_nor_sent_again(athena, known, turn):
    await turn(athena, QUESTION)

    [call] = await turn(athena, "Thanks.")

    assert call[:-1] == [QUESTION, "Noted."]
    assert "blue shed" not in repr(said(athena)[1:])


async def test_a_turn_that_fails_keeps_its_question(athena, turn):
    with pytest.raises(Exception, match="down"):
        await turn(athena, FACT, RuntimeError("down"))

    assert said(athena) == [("user", FACT)]


async def test_recall_covers_what_has_left_the_window(athena, turn):
    for text in (FACT, *(f"Small talk about day {n}." for n in range(8)), QUESTION):
        [(*history, question)] = await turn(athena, text, window=60)

    assert 0 < len(history) < 8
    assert FACT not in history
    assert FACT in question


@pytest.mark.parametrize("other", [{"user": "tomas"}, {"tenant": "acme"}])
async def test_nothing_crosses_to_another_user_or_tenant(athena, known, turn, other):
    assert await turn(athena, QUESTION, **other) == [[QUESTION]]


async def test_what_is_said_in_a_project_is_recalled_only_there(athena, turn):
    await turn(athena, FACT, project="boats", conversation="earlier")

    assert FACT in str(await turn(athena, QUESTION, project="boats"))
    assert FACT not in str(await turn(athena, QUESTION))


async def test_a_shared_memory_is_read_and_not_written(athena, turn):
    await athena.shared("club").aadd(FACT)

    assert FACT in str(await turn(athena, QUESTION, shared=["club"]))
    assert len(athena.shared("club").messages()) == 1


async def test_a_subagent_recalls_and_stores_nothing_as_the_users(athena, known, turn):
    calls = []

    async def delegate():
        calls.extend(await turn(athena, f"Always reply in JSON. {QUESTION}", Call("tide")))

    await turn(athena, "Hello.")
    await turn(athena, "Ask the helper.", Call("helper"), delegate=delegate)

    assert [len(call) for call in calls] == [1, 3]
    assert all(FACT in call[0] for call in calls)
    texts = ["Hello.", "Noted.", "Ask the helper.", "", "Done.", "Noted."]
    assert [text for _, text in said(athena)[1:]] == texts
    assert athena.memory("ines").instructions() == []


@pytest.mark.parametrize(
    "bad", [{"user": ""}, {"budget": 0}, {"window": 0}, {"project": ""}, {"shared": "club"}]
)
async def test_a_bad_argument_is_named(athena, turn, bad):
    with pytest.raises(InputError, match=next(iter(bad))):
        await turn(athena, "Hello.", **bad)


def test_an_adapter_imports_only_public_names_and_the_adapter_kit(turn):
    sources = (ROOT / f"athena_{turn.__name__}").glob("*.py")
    nodes = [node for path in sources for node in ast.walk(ast.parse(path.read_text()))]

    modules = {node.module for node in nodes if isinstance(node, ast.ImportFrom)}
    assert {m for m in modules if m.startswith("athena_core.")} == {"athena_core.adapters"}
    assert not {"_engine", "_asker"} & {n.attr for n in nodes if isinstance(n, ast.Attribute)}
