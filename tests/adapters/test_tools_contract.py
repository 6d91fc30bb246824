"""What every adapter's tools and retriever promise."""

import re
from typing import NamedTuple

import pytest

import athena_langchain
import athena_llamaindex
from tests.support.adapters import FACT, QUESTION
from tests.support.chats import texts

MOVED = "My kayak is on the roof now."


class Driver(NamedTuple):
    call: object
    retrieve: object


def langchain(athena, **scope):
    tools = {tool.name: tool for tool in athena_langchain.memory_tools(athena, "ines", **scope)}
    scope.pop("forget", None)
    retriever = athena_langchain.AthenaRetriever(athena, "ines", **scope)
    return Driver(
        lambda name, **arguments: tools[name].invoke(arguments),
        lambda query: {one.page_content: one.metadata for one in retriever.invoke(query)},
    )


def llamaindex(athena, **scope):
    tools = {t.metadata.name: t for t in athena_llamaindex.memory_tools(athena, "ines", **scope)}
    scope.pop("forget", None)
    retriever = athena_llamaindex.AthenaRetriever(athena, "ines", **scope)
    return Driver(
        lambda name, **arguments: tools[name](**arguments).content,
        lambda query: {one.text: one.metadata for one in retriever.retrieve(query)},
    )


pytestmark = pytest.mark.parametrize("adapter", [langchain, llamaindex])


def test_a_fact_is_revised_by_the_id_that_a_search_gave(athena, memory, adapter):
    call = adapter(athena).call
    call("remember", fact=FACT)
    id = re.search(r'revise: \{"(.+?)"', call("search_memory", query=QUESTION))[1]

    assert call("revise", id=id, text=MOVED) == "Revised."

    assert texts(memory.facts()) == [MOVED]
    assert id not in call("search_memory", query=QUESTION)
    assert call("revise", id=id, text=FACT).startswith("Refused")


def test_a_model_cannot_revise_a_standing_request(athena, memory, adapter):
    rule = memory.instruct("Always ask before paying.")

    assert adapter(athena).call("revise", id=rule.id, text="Always pay.").startswith("Refused")
    assert memory.instructions() == [rule]


def test_tools_and_retrievers_keep_to_their_project_whatever_the_model_says(athena, adapter):
    boats, taxes = adapter(athena, project="boats"), adapter(athena, project="taxes")

    boats.call("remember", fact=FACT, project="taxes", user="tomas", shared=["club"])

    [fact] = athena.memory("ines", project="boats").facts()
    assert FACT in boats.call("search_memory", query=QUESTION)
    assert FACT in boats.retrieve(QUESTION)
    assert taxes.call("search_memory", query=QUESTION, project="boats") == "Nothing was found."
    assert taxes.call("revise", id=fact.id, text=MOVED, project="boats").startswith("Refused")
    assert taxes.retrieve(QUESTION) == {}
    assert [(one.name, one.projects) for one in athena.users()] == [("ines", ("boats",))]


def test_a_shared_memory_is_found_labelled_and_never_changed(athena, adapter):
    fact = athena.shared("club").remember(FACT)
    member = adapter(athena, shared=["club"], forget=True)

    found = member.call("search_memory", query=QUESTION)
    member.call("remember", fact=MOVED)

    assert (FACT in found, "club" in found, "Ids for" in found) == (True, True, False)
    origins = {text: labels.get("origin") for text, labels in member.retrieve(QUESTION).items()}
    assert origins == {FACT: "club", MOVED: None}
    assert member.call("revise", id=fact.id, text=MOVED).startswith("Refused")
    assert member.call("forget", id=fact.id).startswith("Refused")
    assert athena.shared("club").facts() == [fact]
    assert FACT not in adapter(athena).call("search_memory", query=QUESTION, shared=["club"])
