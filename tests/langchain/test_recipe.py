"""The manual's recipe for a hand-built graph, taken from the page itself."""

import re

from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.prebuilt import ToolNode, tools_condition

from tests.langchain.agents import tide
from tests.support.adapters import FACT, QUESTION, roles, strength
from tests.support.processes import ROOT
from tests.support.scripted import Call, ScriptedChatModel


def test_the_recipe_recalls_and_stores_once_through_a_tool_loop(athena, known):
    page = (ROOT / "docs/langchain.md").read_text(encoding="utf-8")
    recipe = re.search(r"hand-built LangGraph.*?```python\n(.*?)\nbuilder =", page, re.DOTALL)[1]
    model = ScriptedChatModel(replies=[Call("tide")])
    names = {"athena": athena, "model": model}
    exec(recipe, names)
    builder = StateGraph(MessagesState).add_node(names["respond"]).add_node(ToolNode([tide]))
    builder.add_edge(START, "respond").add_edge("tools", "respond")
    graph = builder.add_conditional_edges("respond", tools_condition).compile(InMemorySaver())
    config = {"configurable": {"user": "ines", "thread_id": "t1"}}

    graph.invoke({"messages": QUESTION}, config)
    assert [prompt.count(FACT) for prompt in model.prompts] == [1, 1]
    assert strength(athena) == 2

    state = graph.invoke({"messages": "Thanks."}, config)
    assert roles(athena)[1:] == ["user", "assistant", "tool", "assistant", "user", "assistant"]
    assert FACT not in repr(state)
