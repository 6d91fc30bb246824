from itertools import permutations

import numpy as np
import pytest

from athena_core import Athena, OnnxEmbedder
from athena_core.lifecycle.segmentation import similarities, utterance
from tests.support.embedders import BagOfWords

BREAD = [
    *("How do I start a sourdough starter?", "Mix flour and water and leave it somewhere warm."),
    *("How often should I feed it?", "Once a day, with equal parts flour and water."),
    *("When is it ready to bake with?", "When it doubles within six hours of feeding."),
    *("What oven temperature for the loaf?", "Bake at 230 degrees in a covered pot."),
]
JAPAN = [
    *("I'm planning a trip to Japan in April.", "April is cherry blossom season, so book early."),
    *("Which cities should I visit?", "Tokyo, Kyoto and Osaka make a good first route."),
    *("Is the rail pass worth it?", "Only if you take several long bullet train rides."),
    *("What about hotels in Kyoto?", "Stay near Gion or the station."),
]
BRAKES = [
    *("The brakes on my car squeak.", "The pads may be worn."),
    *("The front pads are at 3 mm.", "Replace them, and check the discs."),
    *("The discs look scored too.", "Then change discs and pads together."),
    *("Order the parts for Friday.", "Front discs and pads ordered for Friday."),
]
TOPICS = [BREAD, JAPAN, BRAKES]


def chat(texts):
    return [{"role": ("user", "assistant")[n % 2], "content": t} for n, t in enumerate(texts)]


def sizes(athena, clock, messages):
    """The number of messages in each chain, once the conversation has gone idle."""
    memory = athena.memory(f"user {len(athena.users())}")
    memory.add(messages)
    clock.advance(hours=1)
    athena.consolidate()
    return [len(chain.message_ids) for chain in memory.chains()]


def test_three_exchanges_on_different_topics_are_three_chains(athena, clock):
    for order in permutations(TOPICS):
        assert sizes(athena, clock, chat(t for topic in order for t in topic[:2])) == [2, 2, 2]


@pytest.mark.parametrize("topic", TOPICS)
def test_four_exchanges_on_one_topic_are_one_chain(athena, clock, topic):
    assert sizes(athena, clock, chat(topic)) == [8]


def test_a_chain_closes_a_few_messages_after_the_topic_changes(memory):
    for message in chat(BREAD + JAPAN[:4]):
        memory.add(message)

    assert [(len(c.message_ids), c.state) for c in memory.chains()] == [(8, "warm"), (4, "open")]


@pytest.mark.parametrize("aside", [["ok", "👍"], ["Thanks!", "You're welcome."], ["", "Got it."]])
def test_chatter_neither_opens_nor_closes_a_topic(athena, clock, aside):
    texts = [*BREAD[:4], *aside, *BREAD[4:], *aside, *JAPAN, *aside]

    assert sizes(athena, clock, chat(texts)) == [12, 10]


@pytest.mark.parametrize("calls", [1, 9])
def test_tool_calls_stay_with_their_question_and_results(athena, clock, calls):
    def with_tools(question, answer):
        traffic = []
        for n in range(calls):
            call = {"id": str(n), "type": "function", "function": {"name": "f", "arguments": "{}"}}
            traffic.append({"role": "assistant", "content": None, "tool_calls": [call]})
            traffic.append({"role": "tool", "tool_call_id": str(n), "content": "Owls hunt by ear."})
        return [question, *traffic, answer]

    japan = chat(JAPAN)
    messages = [*chat(BREAD), *with_tools(*japan[:2]), *with_tools(*japan[2:4])]

    assert sizes(athena, clock, messages) == [8, 4 + 4 * calls]


def test_an_assistant_that_digresses_starts_no_chain(athena, clock):
    digression = [{"role": "assistant", "content": text} for text in JAPAN]

    assert sizes(athena, clock, chat(BREAD) + digression) == [16]


def test_two_people_change_topic_too(athena, clock):
    said = [
        {"role": "user", "name": ("Ann", "Bo")[n % 2], "content": text}
        for n, text in enumerate(BREAD[:7] + JAPAN)
    ]

    assert sizes(athena, clock, said) == [7, 8]


def test_boundaries_do_not_depend_on_the_embedders_size_or_range_of_cosines(clock):
    class Narrow:
        name = "every cosine is above 0.85"

        def embed(self, texts):
            return np.hstack([OnnxEmbedder().embed(texts), np.full((len(texts), 9), 1.0)])

    with Athena(":memory:", embedder=Narrow(), clock=clock) as athena:
        assert sizes(athena, clock, chat(BREAD + JAPAN + BRAKES)) == [8, 8, 8]


def test_with_no_vectors_only_a_pause_closes_a_chain(clock):
    embedder = BagOfWords()
    with Athena(":memory:", embedder=embedder, clock=clock) as athena:
        embedder.is_down = True
        assert sizes(athena, clock, chat(BREAD + JAPAN)) == [16]


def test_similarities_dip_where_the_topic_changes_and_pass_over_chatter(memory):
    messages = memory.add(chat([*BREAD, "Thanks!", "You're welcome.", *JAPAN]))
    vectors = OnnxEmbedder().embed([message.text for message in messages])

    cosines = similarities(list(map(utterance, messages, vectors)))

    assert len(cosines) == len(messages) - 1
    assert cosines[7] == cosines[8] == cosines[9] == min(cosines)
    assert similarities([]) == []
