"""A year of one person's use, played once and then looked at from several sides."""

from types import SimpleNamespace

import pytest

from athena_core import Athena
from tests.support.chats import assistant, texts, user
from tests.support.clock import Clock

OPENINGS = ["Sicilian", "French", "Caro-Kann", "London", "Slav", "Italian"]
SMALL_TALK = ["hey there", "good morning!", "lol ok", "hi, how's it going?"]


@pytest.fixture(scope="module")
def year(tmp_path_factory):
    clock, store, reminders = Clock(), tmp_path_factory.mktemp("year") / "athena.db", {}
    events = {
        1: "I live in Ghent.",
        10: "I still need to renew my passport.",
        14: "I renewed my passport today.",
        26: "I moved to Porto.",
    }
    for week in range(52):
        with Athena(store, clock=clock) as athena:

            def talk(name, messages, athena=athena, week=week):
                athena.memory("ines", conversation=f"{name} {week}").add(messages)
                clock.advance(days=1)

            opening = OPENINGS[week % len(OPENINGS)]
            talk(
                "chess",
                [
                    user(f"What is the main plan in the {opening} chess opening?"),
                    assistant(f"In the {opening}, develop the pieces and fight for the centre."),
                ],
            )
            talk("chat", [user(SMALL_TALK[week % len(SMALL_TALK)]), assistant("Hello!")])
            talk("news", events.get(week, []))
            context = athena.memory("ines").recall("Where did we leave off?", reinforce=False)
            reminders[week] = [line for line in context.text.splitlines() if "[" not in line]
            clock.advance(days=4)
    with Athena(store, clock=clock) as athena:
        yield SimpleNamespace(memory=athena.memory("ines"), reminders=reminders)


def chains(year, name):
    return [chain for chain in year.memory.chains() if chain.conversation.startswith(name)]


def test_a_weekly_topic_is_promoted_and_becomes_a_pattern(year):
    first = chains(year, "chess")[0]

    assert first.importance < 0.82
    assert first.promoted
    assert first.strength >= 9
    assert "chess" in year.memory.patterns()[0].text


def test_small_talk_fades(year):
    assert {(chain.state, chain.promoted) for chain in chains(year, "chat")} == {("faded", False)}


def test_an_open_item_comes_back_until_it_is_resolved(year):
    weeks = [week for week, items in year.reminders.items() if "need to renew" in "".join(items)]

    assert weeks == [10, 11, 12, 13]


def test_a_changed_fact_is_current_and_keeps_its_history(year):
    assert "Porto" in " ".join(texts(year.memory.profile()))
    assert "Ghent" not in " ".join(texts(year.memory.facts()))
    assert "Ghent" in " ".join(texts(year.memory.facts(as_of="2025-06-01")))
