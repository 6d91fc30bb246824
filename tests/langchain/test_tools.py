import asyncio

import pytest
from langchain.agents.middleware import HumanInTheLoopMiddleware
from langchain_core.utils.function_calling import convert_to_openai_tool
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.types import Command

from athena_core import InputError
from athena_langchain import memory_tools
from tests.langchain.agents import WAYS, ask, build, by_context, thread
from tests.support.adapters import FACT, QUESTION, strength
from tests.support.scripted import Call


def test_a_model_sees_no_parameter_for_whose_memory_and_forget_only_on_request(athena):
    def parameters(**options):
        tools = map(convert_to_openai_tool, memory_tools(athena, user="ines", **options))
        return {t["function"]["name"]: [*t["function"]["parameters"]["properties"]] for t in tools}

    assert parameters() == {
        "search_memory": ["query"],
        "remember": ["fact"],
        "revise": ["id", "text"],
    }
    assert parameters(forget=True) == {**parameters(), "forget": ["id"]}


@pytest.mark.parametrize("run", WAYS.values(), ids=WAYS)
def test_an_agent_remembers_and_searches(athena, memory, run):
    calls = Call("remember", {"fact": FACT}), Call("search_memory", {"query": "kayak"})
    agent, model = build(athena, *calls, tools=memory_tools(athena, user="ines"))

    run(agent, {"messages": "Hello."})

    assert "blue shed" in model.sent[-1][-1].text
    assert "blue shed" in memory.facts()[0].text


def test_the_model_cannot_choose_the_user(athena, known):
    call = Call("search_memory", {"query": QUESTION, "user": "ines", "runtime": {"user": "ines"}})
    tools = memory_tools(athena, user=by_context)
    agent, model = build(athena, call, tools=tools, user=by_context)

    ask(agent, "Hello.", context={"user": "tomas"})

    assert model.sent[-1][-1].status == "success"
    assert "blue shed" not in model.prompts[-1]


@pytest.mark.parametrize("context", [None, {"user": "the approver"}])
def test_a_tool_that_waited_for_approval_works_for_the_user_who_asked(athena, memory, context):
    agent, _ = build(
        athena,
        Call("remember", {"fact": FACT}),
        before=[HumanInTheLoopMiddleware({"remember": True})],
        tools=memory_tools(athena, user=by_context),
        user=by_context,
        checkpointer=InMemorySaver(),
    )
    ask(agent, "Hello.", context={"user": "ines"})

    agent.invoke(Command(resume={"decisions": [{"type": "approve"}]}), thread(), context=context)

    assert "blue shed" in memory.facts()[0].text
    assert [user.name for user in athena.users()] == ["ines"]


def test_tools_may_serve_another_memory_than_the_middlewares(athena):
    tools = memory_tools(athena, user=lambda runtime: runtime.context["team"])
    agent, _ = build(athena, Call("remember", {"fact": FACT}), tools=tools, user=by_context)

    ask(agent, "Hello.", context={"user": "ines", "team": "rowers"})

    assert (len(athena.memory("rowers").facts()), len(athena.memory("ines").facts())) == (1, 0)


def test_tools_work_outside_a_graph_if_their_user_is_fixed(athena, known):
    search, *_ = memory_tools(athena, user="ines")

    assert FACT in search.invoke(QUESTION)
    assert FACT in asyncio.run(search.ainvoke({"query": QUESTION}))
    assert strength(athena) == 1
    with pytest.raises(InputError, match="user of this run is unknown"):
        memory_tools(athena, user=by_context)[0].invoke(QUESTION)
