import pytest

from athena_core import Athena, Forgotten
from tests.support.chats import assistant, bytes_in, call, result, texts, user
from tests.support.patterns import Patterns


@pytest.fixture
def athena(store, clock):
    with Athena(store, extractor=Patterns(), clock=clock) as athena:
        yield athena


def test_a_message_goes_with_its_turns_replies(memory):
    added = memory.add(
        [
            user("one"),
            assistant("ONE"),
            user("two"),
            call("a"),
            result("a", "2"),
            assistant("TWO"),
            user("three"),
        ]
    )

    forgotten = memory.forget(added[2].id)

    assert forgotten.messages == tuple(message.id for message in added[2:6])
    assert texts(memory.messages()) == texts(memory.window()) == ["one", "ONE", "three"]
    assert memory.forget(added[2].id) == Forgotten()


def test_a_forgotten_id_stays_forgotten(memory):
    memory.add(user("Ada lives in Tartu.", id="a"))
    memory.forget("a")

    assert memory.add(user("Ada lives in Tartu.", id="a")) == memory.messages() == []


def test_a_fact_goes_with_all_of_its_source_turns(memory, clock):
    for text in ("I am allergic to walnuts.", "I live in Porto.", "I am allergic to walnuts."):
        memory.add([user(text), assistant("Noted.")])
        clock.advance(days=1)
    allergy = next(fact for fact in memory.facts() if "walnuts" in fact.text)

    forgotten = memory.forget(allergy.id)

    assert (forgotten.facts, len(forgotten.chains), len(forgotten.messages)) == (
        (allergy.id,),
        2,
        4,
    )
    assert texts(memory.messages()) == ["I live in Porto.", "Noted."]


def test_a_remembered_fact_can_be_forgotten(memory):
    fact = memory.remember("Noor leads Kestrel.")
    assert "Noor leads Kestrel." in memory.recall("Who leads Kestrel?").text

    assert memory.forget(fact.id).facts == (fact.id,)
    assert memory.facts() == memory.graph().relations == memory.search("Kestrel") == []


@pytest.mark.parametrize("minutes", [0, 60], ids=["open", "closed"])
def test_a_chain_goes_with_its_messages(memory, clock, minutes):
    memory.add([user("I live in Porto."), assistant("Noted.")])
    clock.advance(minutes=minutes)
    [chain] = memory.chains()

    forgotten = memory.forget(chain.id)
    clock.advance(days=1)

    assert (forgotten.chains, forgotten.messages) == ((chain.id,), chain.message_ids)
    assert memory.chains() == memory.messages() == memory.facts() == []


def test_what_is_left_of_a_chain_keeps_its_standing(memory, clock):
    first, _ = memory.add(["My sister Ada lives in Tartu.", "My sister Ada works at Fennel."])
    clock.advance(hours=1)
    memory.recall("Where does Ada work?")
    [before] = memory.chains()

    memory.forget(first.id)

    [after] = memory.chains()
    assert (after.id, after.strength, after.promoted) == (before.id, 2, True)
    assert after.retrievals == before.retrievals
    assert "Tartu" not in after.summary
    assert "Fennel" in " ".join(texts(memory.graph().relations))


def test_an_instruction_is_only_unpinned(memory):
    memory.add("From now on, answer in French.")
    [instruction] = memory.instructions()

    assert memory.forget(instruction.id) == Forgotten(instructions=(instruction.id,))
    assert memory.instructions() == []
    assert len(memory.messages()) == 1


def test_an_instruction_goes_with_the_only_message_that_gave_it(memory):
    [message] = memory.add("From now on, answer in French.")

    assert len(memory.forget(message.id).instructions) == 1
    assert memory.instructions() == []


def test_a_stored_context_that_quotes_a_forgotten_message_is_cleared(athena, memory, store):
    [message] = athena.memory("ines", conversation="earlier").add("Ada lives in Tartu.")
    [asked] = memory.prompt([user([{"type": "text", "text": "Where does Ada live?"}])])
    turn = [asked, call("a"), result("a", memory.recall("Ada").text)]
    assert all("Tartu" in stored.text for stored in memory.add(turn)[::2])
    memory.set_window(turn)

    memory.forget(message.id)

    assert b"Tartu" not in bytes_in(store.parent)
    assert [text.strip() for text in texts(memory.window())] == ["Where does Ada live?", "", ""]
