"""`revise`, `retract` and `until`, on every backend."""

from datetime import timedelta

import pytest

from athena_core import Athena, InputError, rebuild
from tests.scopes.reading import FirstWordExtractor
from tests.support.chats import texts, user
from tests.support.embedders import BagOfWords


def test_a_revised_fact_becomes_history(memory, clock):
    memory.add("I keep the kayak in the shed.")
    [old], then = memory.facts(), clock.now
    clock.advance(days=1)

    new = memory.revise(old.id, "I keep the kayak on the roof.")

    assert memory.facts() == memory.profile() == [new]
    assert [(f.text, f.until) for f in memory.facts(as_of=then)] == [(old.text, clock.now)]
    assert texts(memory.messages()) == [old.text]
    lines = memory.recall("Where is the kayak?").text.splitlines()
    assert any(new.text in line for line in lines)
    assert all("no longer current" in line for line in lines if "shed" in line)


@pytest.mark.parametrize(
    "wordings",
    [
        ("I live in Porto with my mother.", "I live in Porto."),
        ("I live in Porto.", "I live in Porto with my mother."),
        ("The kayak is BLUE!!", "The kayak is blue."),
        ("Ada owes Bo a book.", "Bo owes Ada a book."),
        ("The kayak is blue.", "The kayak is blue."),
        ("The kayak is blue.", "The kayak is red.", "The kayak is blue.", "The kayak is green."),
    ],
)
def test_a_revision_is_the_only_current_wording_however_like_the_old(memory, wordings):
    fact = memory.remember(wordings[0])

    for wording in wordings[1:]:
        fact = memory.revise(fact.id, wording)

        assert (fact.text, memory.facts()) == (wording, [fact])


def test_remembered_facts_with_the_same_words_are_both_kept(memory):
    wordings = ["Ada owes Bo a book.", "Bo owes Ada a book."]

    for wording in wordings * 2:
        assert memory.remember(wording).text == wording

    assert texts(memory.facts()) == wordings


def test_retracting_one_clause_of_a_message_keeps_a_similar_one(memory):
    memory.add("I like red wine; I like white wine")
    red, white = memory.facts()

    memory.retract(red.id)

    assert memory.facts() == [white]


def test_a_revision_leaves_other_facts_alone(memory):
    old = memory.remember("The kayak is blue.")
    other = memory.remember("The kayak is in the shed.")

    new = memory.revise(old.id, "The kayak is red.")

    assert memory.facts() == [other, new]


def test_a_fact_that_was_said_twice_is_revised_or_retracted_whole(memory, clock):
    for text in ("I keep a kayak.", "I play chess.") * 2:
        memory.add(text)
        clock.advance(days=1)
    kayak, chess = memory.facts()

    new = memory.revise(kayak.id, "I keep a canoe.")
    memory.retract(chess.id)

    assert memory.facts() == [new]


def test_a_fact_that_is_dated_ahead_of_the_clock_can_be_revised(memory, clock):
    memory.add([user("I keep a kayak.", at=clock.now + timedelta(minutes=n)) for n in (1, 2)])

    new = memory.revise(memory.facts()[0].id, "I keep a canoe.")

    assert memory.facts() == [new]


def test_a_revised_instruction_keeps_its_agent_and_its_end(athena, clock):
    memory, end = athena.memory("ines", agent="cook"), clock.now + timedelta(days=2)
    old = memory.instruct("Always use grams.", until=end)

    new = memory.revise(old.id, "Never mention the oven.")

    assert memory.instructions() == [new]
    assert (new.text, new.agent, new.until) == ("Never mention the oven.", "cook", end)
    assert "grams" not in memory.recall("A recipe, please.").text
    clock.advance(days=2)
    assert memory.instructions() == []


def test_an_agents_instruction_is_revised_by_the_user_and_not_by_another_agent(athena, memory):
    athena.memory("ines", agent="cook").instruct("Always use grams.")
    [old] = memory.instructions(everywhere=True)

    with pytest.raises(InputError):
        athena.memory("ines", agent="coder").revise(old.id, "Always use cups.")
    new = memory.revise(old.id, "Always use cups.")

    assert (memory.instructions(everywhere=True), new.agent) == ([new], "cook")


def test_a_retracted_fact_is_unlearned_and_its_message_stays(memory, clock):
    memory.add(["I keep a kayak.", "I play chess."])
    kayak, chess = memory.facts()
    clock.advance(days=1)

    assert memory.retract(kayak.id) == kayak

    assert memory.facts() == memory.facts(as_of=kayak.since) == [chess]
    assert texts(memory.messages()) == [kayak.text, chess.text]
    lines = memory.recall("Do I keep a kayak?").text.splitlines()
    assert all("retracted" in line for line in lines if "kayak" in line)


def test_retracting_a_fact_brings_back_the_one_that_it_had_ended(memory, clock):
    memory.add("I live in Porto.")
    clock.advance(days=1)
    memory.add("I live in Narnia.")

    memory.retract(memory.facts()[-1].id)

    assert texts(memory.facts()) == ["I live in Porto."]


def test_what_has_an_end_holds_until_then(memory, clock):
    memory.instruct("Always answer in English.")
    end = clock.now + timedelta(days=3)
    fact = memory.remember("The lift is broken.", until=end)
    memory.instruct("Always answer in French.", until=end.isoformat())
    revised = memory.revise(fact.id, "Both lifts are broken.")

    clock.now = end - timedelta(seconds=1)
    assert (memory.facts(), revised.until) == ([revised], end)
    assert texts(memory.instructions()) == ["Always answer in French."]
    clock.now = end
    assert memory.facts() == memory.profile() == []
    assert texts(memory.instructions()) == ["Always answer in English."]
    lines = memory.recall("Are the lifts broken?").text.splitlines()
    assert all("no longer current" in line for line in lines if "broken" in line)


def test_what_cannot_be_edited_is_refused_and_nothing_changes(memory, clock):
    old = memory.remember("The kayak is blue.")
    new, rule = memory.revise(old.id, "The kayak is red."), memory.instruct("Always be brief.")
    refusals = {
        "No current fact": lambda: memory.revise(old.id, "The kayak is green."),
        "empty": lambda: memory.revise(new.id, " "),
        "forget": lambda: memory.retract(rule.id),
        "after now": lambda: memory.remember("It rains.", until=clock.now),
        "ISO": lambda: memory.instruct("Always be kind.", until="Friday"),
    }

    for words, refused in refusals.items():
        with pytest.raises(InputError, match=words):
            refused()

    assert (memory.facts(), memory.instructions()) == ([new], [rule])


def test_edits_survive_a_rebuild_and_an_export(memory, backend, clock, tmp_path):
    memory.add([user("I keep a kayak.", name="Ada"), "I play chess.", "Always use grams."])
    kayak, chess = memory.facts()
    memory.revise(kayak.id, "I keep a canoe.")
    memory.retract(chess.id)
    memory.revise(memory.instructions()[0].id, "Never mention the oven.")
    memory.remember("The lift is broken.", until="2200-01-01")
    edited = memory.facts(), memory.instructions()

    rebuild(backend["store"], extractor=FirstWordExtractor())
    memory.export(file := tmp_path / "ines.jsonl")

    with Athena(":memory:", embedder=BagOfWords(), extractor=False, clock=clock) as other:
        other.load(file)
        for each in (memory, other.memory("ines")):
            assert (each.facts(), each.instructions()) == edited
    assert texts(edited[0]) == ["I keep a canoe.", "The lift is broken."]
    assert texts(edited[1]) == ["Never mention the oven."]
