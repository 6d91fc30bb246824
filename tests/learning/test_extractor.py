"""The `Extractor` seam, and `rebuild`."""

import shutil
from pathlib import Path

import pytest

from athena_core import Athena, Clause, InputError, Need, OnnxExtractor, Summary, rebuild
from tests.support.chats import assistant, texts
from tests.support.embedders import BagOfWords
from tests.support.telling import tell


class Shouting:
    """Takes whatever is written in capitals for a fact."""

    def __init__(self):
        self.is_down = False
        self.calls = []

    def read(self, text, before):
        if self.is_down:
            raise ConnectionError
        self.calls.append((text, before))
        return [Clause("fact", text)] if text.isupper() else []

    def need(self, query, before):
        if self.is_down:
            raise ConnectionError
        return Need({"profile": 1.0})

    def distil(self, messages, clauses):
        return Summary(f"{len(messages)} messages, {len(clauses)} facts", 0.9)


def test_another_extractor_reads_each_message_once_with_the_turn_before(store, clock):
    extractor = Shouting()
    with Athena(store, extractor=extractor, clock=clock) as athena:
        memory = athena.memory("ines")
        memory.add(["I live in Porto.", assistant("And your bike?")])
        memory.add("A BLUE TANDEM")
        clock.advance(days=30)

        assert extractor.calls == [("I live in Porto.", ""), ("A BLUE TANDEM", "And your bike?")]
        assert texts(memory.facts()) == ["A BLUE TANDEM"]
        assert memory.chains()[-1].summary.endswith("1 facts")
        assert "TANDEM" in athena.memory("ines", conversation="new").recall("Plan a trip.").text


def test_with_no_extractor_only_remember_and_instruct_teach(store, clock):
    with Athena(store, extractor=False, clock=clock) as athena:
        memory = athena.memory("ines")
        tell(athena, clock, "I live in Porto. Always reply in French.")
        memory.remember("The key is under the pot.")
        memory.instruct("Use Celsius.")
        memory.instruct("Use Fahrenheit.")

        assert texts(memory.facts()) == ["The key is under the pot."]
        assert texts(memory.instructions()) == ["Use Fahrenheit."]
        assert "Porto" in memory.recall("Do I live in Porto?").text


def test_what_is_no_extractor_is_refused(store):
    with pytest.raises(InputError, match="no extractor"):
        Athena(store, extractor="default")


def test_while_the_extractor_is_down_turns_go_on_and_the_reading_waits(store, clock, caplog):
    extractor = Shouting()
    extractor.is_down = True
    with Athena(store, extractor=extractor, clock=clock) as athena:
        memory = athena.memory("ines")
        memory.add("A BLUE TANDEM")

        assert "TANDEM" in memory.recall("Which tandem?").text
        assert [work.kind for work in athena.stats().pending] == ["read"]
        assert "without the extractor" in caplog.text

        extractor.is_down = False
        athena.consolidate()

        assert (texts(memory.facts()), athena.stats().pending) == (["A BLUE TANDEM"], ())


def test_a_model_that_cannot_be_loaded_is_a_warning_that_names_the_cure(store, tmp_path, caplog):
    with Athena(store, embedder=BagOfWords(), extractor=OnnxExtractor(tmp_path)) as athena:
        athena.memory("ines").add("I live in Porto.")

    assert "OnnxExtractor(folder)" in caplog.text
    with Athena(store, embedder=BagOfWords()) as athena:
        athena.consolidate()
        assert texts(athena.memory("ines").facts()) == ["I live in Porto."]


def test_rebuild_learns_what_was_missed(store, clock):
    with Athena(store, embedder=BagOfWords(), extractor=False, clock=clock) as athena:
        tell(athena, clock, "I live in Ghent.", "Always reply in French.")
        tell(athena, clock, "I moved to Porto.")
        memory = athena.memory("ines")

        assert rebuild(store) == 3

        assert texts(memory.facts()) == texts(memory.graph().relations) == ["I moved to Porto."]
        assert texts(memory.instructions()) == ["Always reply in French."]


def test_rebuild_keeps_what_users_did(store, athena, clock, memory):
    for said in ("I live in Ghent.", "I'm vegan.", "Always reply in French.", "I own a red kayak."):
        tell(athena, clock, said)
    ghent, vegan, kayak = memory.facts()
    memory.revise(ghent.id, "Home is a barge.")
    memory.retract(vegan.id)
    memory.forget(kayak.id)
    memory.forget(memory.instructions()[0].id)
    memory.instruct("Be brief.")
    memory.recall("Do I live in Ghent?")
    before = memory.facts(), memory.instructions(), memory.chains(), memory.messages()

    rebuild(store)

    assert (memory.facts(), memory.instructions(), memory.chains(), memory.messages()) == before
    assert (texts(before[0]), texts(before[1])) == (["Home is a barge."], ["Be brief."])


def test_a_store_of_format_1_gets_quotations_through_rebuild(store, clock):
    shutil.copy(Path(__file__).parents[1] / "formats" / "format-1.sqlite", store)
    rebuild(store)

    with Athena(store, embedder=BagOfWords(), clock=clock) as athena:
        memory = athena.memory("ines", agent="scribe")
        assert {"I moved to Porto.", "Noor leads Kestrel."} <= set(texts(memory.facts()))
        assert "I live in Ghent." not in texts(memory.facts())
        assert texts(memory.instructions()) == [
            "From now on, answer in French.",
            "Sign every letter.",
        ]
