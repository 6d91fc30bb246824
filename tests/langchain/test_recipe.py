"""The manual's recipe for a hand-built graph, taken from the page itself."""

from tests.langchain.agents import recipe_graph
from tests.support.adapters import FACT, QUESTION, roles, strength
from tests.support.scripted import Call, ScriptedChatModel


def test_the_recipe_recalls_and_stores_once_through_a_tool_loop(athena, known):
    model = ScriptedChatModel(replies=[Call("tide")])
    graph = recipe_graph(athena, model)
    config = {"configurable": {"user": "ines", "thread_id": "t1"}}

    graph.invoke({"messages": QUESTION}, config)
    assert [prompt.count(FACT) for prompt in model.prompts] == [1, 1]
    assert strength(athena) == 2

    state = graph.invoke({"messages": "Thanks."}, config)
    assert roles(athena)[1:] == ["user", "assistant", "tool", "assistant", "user", "assistant"]
    assert FACT not in repr(state)
