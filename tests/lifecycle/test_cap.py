import pytest

from athena_core import Athena, Settings
from tests.support.chats import assistant, texts, user

TOPICS = {
    "tides": "How do tides work?",
    "glaciers": "Why are glaciers blue inside?",
    "violins": "Which wood suits violins best?",
}


def words(text):
    return len(text.split())


@pytest.fixture
def athena(store, clock):
    settings = Settings(max_stored_tokens=100, count_tokens=words)
    with Athena(store, clock=clock, settings=settings) as athena:
        yield athena


def talk(athena, clock, name, question):
    reply = assistant(f"On {name}:" + " detail" * 30)
    athena.memory("ines", conversation=name).add([user(question), reply])
    clock.advance(days=1)


def test_the_coldest_unpromoted_chain_goes_first(athena, memory, clock):
    memory.add("I am allergic to walnuts.")
    talk(athena, clock, "tides", TOPICS["tides"])
    talk(athena, clock, "glaciers", TOPICS["glaciers"])
    memory.recall(TOPICS["tides"])

    talk(athena, clock, "violins", TOPICS["violins"])

    assert {chain.conversation for chain in memory.chains()} == {"default", "tides", "violins"}
    assert sum(map(words, texts(memory.messages()))) <= 100


def test_facts_and_instructions_outlive_their_messages_and_can_still_be_forgotten(
    athena, memory, clock
):
    padding = " The train was late again, and then it rained all the way home." * 10
    memory.add([f"I am allergic to walnuts.{padding}", f"From now on, answer in French.{padding}"])
    clock.advance(hours=1)

    assert memory.messages() == []
    assert texts(memory.instructions()) == ["From now on, answer in French."]
    assert "walnuts" in memory.recall("Suggest a cake").text

    memory.forget(memory.facts()[0].id)

    assert memory.facts() == memory.graph().relations == []


def test_a_resent_history_does_not_refill_the_store(athena, memory, clock):
    history = [user(TOPICS["tides"]), assistant("detail " * 200)]
    memory.sync(history)
    clock.advance(hours=1)

    assert memory.sync(history) == memory.messages() == []
