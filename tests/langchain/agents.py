"""Small agents, and ways to run them."""

import asyncio
import re

from langchain.agents import create_agent
from langchain_core.tools import tool
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.prebuilt import ToolNode, tools_condition

from athena_langchain import AthenaMiddleware
from tests.support.processes import ROOT
from tests.support.scripted import ScriptedChatModel


@tool
def tide(port: str = "Porto") -> str:
    """Give the time of high tide."""
    return "High tide is at noon; ask harbour@example.com for more."


def build(
    athena, *replies, before=(), after=(), user="ines", memory=None, tools=(tide,), **options
):
    """Return an agent and its model, with Athena between two lists of other middleware."""
    model = ScriptedChatModel(replies=list(replies))
    middleware = [*before, AthenaMiddleware(athena, user=user, **(memory or {})), *after]
    return create_agent(model, list(tools), middleware=middleware, **options), model


def recipe_graph(athena, model):
    """Return a tool loop around the manual's recipe for a hand-built graph."""
    page = (ROOT / "docs/langchain.md").read_text(encoding="utf-8")
    recipe = re.search(r"hand-built LangGraph.*?```python\n(.*?)\nbuilder =", page, re.DOTALL)[1]
    names = {"athena": athena, "model": model}
    exec(recipe, names)
    builder = StateGraph(MessagesState).add_node(names["respond"]).add_node(ToolNode([tide]))
    builder.add_edge(START, "respond").add_edge("tools", "respond")
    return builder.add_conditional_edges("respond", tools_condition).compile(InMemorySaver())


def thread(id="t1"):
    return {"configurable": {"thread_id": id}}


def by_context(runtime):
    return runtime.context["user"]


def ask(agent, messages, on="t1", **options):
    return agent.invoke({"messages": messages}, thread(on), **options)


async def _drain(stream):
    return [chunk async for chunk in stream]


WAYS = {
    "invoke": lambda agent, given: agent.invoke(given, thread()),
    "ainvoke": lambda agent, given: asyncio.run(agent.ainvoke(given, thread())),
    "stream": lambda agent, given: list(agent.stream(given, thread(), stream_mode="messages")),
    "astream": lambda agent, given: asyncio.run(
        _drain(agent.astream(given, thread(), stream_mode="messages"))
    ),
}
