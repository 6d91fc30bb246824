"""Small agents, and ways to run them."""

import asyncio

from langchain.agents import create_agent
from langchain_core.tools import tool

from athena_langchain import AthenaMiddleware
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
