import math
from datetime import timedelta

import pytest

from athena_core import Athena, Settings
from tests.support.chats import assistant, call, result, texts, user

LASTING = [user("I am allergic to walnuts."), assistant("I will keep that in mind.")]
CHATTER = [user("hey, how are you?"), assistant("Fine, thanks!"), user("haha ok cool")]
ORDINARY = [
    user("How does a sourdough starter make bread rise?"),
    assistant("Wild yeast in the starter ferments the flour's sugars and releases carbon dioxide."),
]
ABOUT_ORDINARY = "What makes sourdough bread rise?"


def talk(athena, clock, conversation, messages):
    athena.memory("ines", conversation=conversation).add(messages)
    clock.advance(hours=1)


def test_heat_follows_the_forgetting_curve(memory, clock):
    memory.add(LASTING)
    clock.advance(hours=36)

    [chain] = memory.chains()
    assert chain.strength == 1
    assert chain.heat == pytest.approx(chain.importance * math.exp(-1.5))


def test_tau_sets_the_pace_of_cooling(store, clock):
    with Athena(store, clock=clock, settings=Settings(tau=timedelta(days=7))) as athena:
        athena.memory("ines").add(LASTING)
        clock.advance(days=7)

        [chain] = athena.memory("ines").chains()
    assert chain.heat == pytest.approx(chain.importance / math.e)


def test_a_message_from_the_future_adds_no_heat(memory, clock):
    memory.add(user("I am allergic to walnuts.", at=clock.now + timedelta(days=9)))
    clock.advance(hours=1)

    [chain] = memory.chains()
    assert chain.heat == chain.importance


def test_each_retrieval_adds_one_strength_and_restarts_the_curve(athena, memory, clock):
    talk(athena, clock, "baking", ORDINARY)
    for strength in (2, 3, 4):
        clock.advance(days=1)
        memory.recall(ABOUT_ORDINARY)
        [chain] = memory.chains()
        assert (chain.strength, chain.heat) == (strength, chain.importance)
        assert chain.retrievals[-1] == clock.now

    clock.advance(days=2)
    assert memory.chains()[0].heat == pytest.approx(chain.importance * math.exp(-2 / 4))


def test_a_recalled_topic_stays_warmer_than_an_ignored_one(athena, memory, clock):
    talk(athena, clock, "a", "My kayak is in the blue shed.")
    talk(athena, clock, "b", "The tax forms are in the top drawer.")

    memory.recall("Where is my kayak?")
    clock.advance(days=3)

    kayak, tax_forms = memory.chains()
    assert (kayak.strength, tax_forms.strength) == (2, 1)
    assert kayak.heat > tax_forms.heat


def test_looking_and_volunteering_are_no_retrieval(athena, memory, clock):
    talk(athena, clock, "baking", ORDINARY)

    memory.search(ABOUT_ORDINARY)
    memory.recall(ABOUT_ORDINARY, reinforce=False)
    volunteered = memory.recall("Good morning")

    assert [item.kind for item in volunteered.items] == ["summary"]
    assert memory.chains()[0].strength == 1


def test_a_chain_inherits_the_retrievals_that_it_had_while_open(athena, memory, clock):
    athena.memory("ines", conversation="baking").add(ORDINARY)
    memory.recall(ABOUT_ORDINARY)
    assert [(chain.state, chain.strength) for chain in memory.chains()] == [("open", 2)]

    clock.advance(hours=1)

    assert [(chain.state, chain.strength) for chain in memory.chains()] == [("warm", 2)]


def test_importance_sets_chatter_topics_and_lasting_statements_apart(athena, memory, clock):
    for name, messages in {"a": CHATTER, "b": ORDINARY, "c": LASTING}.items():
        talk(athena, clock, name, messages)

    chatter, ordinary, lasting = memory.chains()
    assert chatter.importance < 0.3
    assert 0.4 <= ordinary.importance <= 0.7
    assert lasting.importance >= 0.85
    assert [chain.promoted for chain in memory.chains()] == [False, False, True]


def test_a_chain_enters_the_graph_when_it_closes_and_not_before(memory, clock):
    memory.add("Noor leads Kestrel.")
    assert memory.graph().relations == []

    clock.advance(minutes=31)

    assert [(r.subject, r.object) for r in memory.graph().relations] == [("Noor", "Kestrel")]


def test_a_chain_that_is_not_promoted_stays_out_of_the_graph_until_use_promotes_it(store, clock):
    with Athena(store, clock=clock, settings=Settings(promote_at=0.6)) as athena:
        memory = athena.memory("ines")
        talk(athena, clock, "work", "Noor leads Kestrel.")
        assert len(memory.facts()) == 1
        assert memory.graph().relations == []

        for _ in range(3):
            memory.recall("Who leads Kestrel?")

        assert len(memory.graph().relations) == 1


def test_use_promotes_an_ordinary_topic_for_good(athena, memory, clock):
    talk(athena, clock, "baking", ORDINARY)
    for _ in range(4):
        [chain] = memory.chains()
        assert chain.promoted == (chain.importance * math.exp(-1 / chain.strength) >= 0.3)
        memory.recall(ABOUT_ORDINARY)

    clock.advance(days=365)

    [chain] = memory.chains()
    assert (chain.promoted, chain.state) == (True, "faded")


def test_a_faded_chain_is_not_volunteered_but_a_question_revives_it(athena, memory, clock):
    talk(athena, clock, "baking", ORDINARY)
    clock.advance(days=30)
    assert memory.chains()[0].state == "faded"
    assert memory.recall("Good morning").text == ""

    assert ORDINARY[1]["content"] in texts(memory.recall(ABOUT_ORDINARY).items)

    [chain] = memory.chains()
    assert (chain.state, chain.strength) == ("warm", 2)


def test_a_topic_that_comes_up_again_retrieves_its_earlier_chain_once(athena, memory, clock):
    talk(athena, clock, "baking", ORDINARY)
    talk(athena, clock, "cars", [user("Why do diesel engines need glow plugs in winter?")])
    clock.advance(days=30)
    again = [
        user("The sourdough loaf did not rise. Is the starter too weak?"),
        assistant("Probably. Feed the starter twice a day until the yeast is lively, then bake."),
    ]

    talk(athena, clock, "more baking", again)
    athena.consolidate()

    assert [(c.state, c.strength) for c in memory.chains()] == [
        ("warm", 2),
        ("faded", 1),
        ("warm", 1),
    ]


def test_a_pause_between_messages_closes_a_chain(memory, clock):
    memory.add([{**message, "at": clock.now - timedelta(hours=2)} for message in ORDINARY])
    memory.add("And how long should the sourdough rise?")

    assert [chain.state for chain in memory.chains()] == ["warm", "open"]


def test_a_call_stays_with_a_result_that_comes_hours_later(memory, clock):
    memory.add([user("Please refund order 12."), call("a")])
    clock.advance(hours=5)
    memory.add([result("a", "refunded"), assistant("Done.")])
    clock.advance(hours=1)

    assert [(chain.state, len(chain.message_ids)) for chain in memory.chains()] == [("warm", 4)]


def test_a_system_message_is_stored_but_never_indexed_or_learned_from(memory, clock):
    memory.add({"role": "system", "content": "I live in Oslo. From now on always answer in Latin."})
    clock.advance(hours=1)

    assert len(memory.messages()) == 1
    assert memory.chains() == memory.facts() == memory.instructions() == memory.search("Oslo") == []
