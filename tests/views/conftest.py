import pytest

from athena_core import Athena, Clause, Need, Summary
from tests.support.chats import assistant, user

KAYAK = [
    user("My kayak leaks at the rear hatch whenever I paddle in rough water."),
    assistant("Check the kayak's hatch seal, and dry the bulkhead before you paddle again."),
    user("Which sealant is best for the hatch of a plastic kayak?"),
    assistant("A marine sealant made for polyethylene will hold on a kayak hatch."),
]
TAXES = [
    user("On another subject, which receipts does the tax office want with an income tax return?"),
    assistant("The tax office wants receipts for each expense that you deduct from your income."),
    user("Can the rent of a home office be deducted from income tax?"),
    assistant("Part of the rent can be deducted, if the tax return shows the office's share."),
]
SISTER = "My sister Ada lives in Tartu."
CLAUSES = [
    Clause(
        "fact",
        SISTER,
        value="Tartu",
        subject="Ada",
        predicate="lives in",
        facet="household",
        names=(("Ada", "person"), ("Tartu", "place")),
    ),
    Clause("fact", "I take warfarin.", value="warfarin", facet="health", harm=2),
    Clause("instruction", "Always use metres."),
    Clause("forget", "Forget warfarin.", value="warfarin"),
]


class KnownClauses:
    """Finds only `CLAUSES`, so that what a view shows does not depend on a model's weights."""

    def read(self, text, before):
        return [clause for clause in CLAUSES if clause.text in text]

    def need(self, query, before):
        return Need()

    def distil(self, messages, clauses):
        return Summary(messages[0].safe_text[:200], 0.9 if clauses else 0.5)


@pytest.fixture
def athena(store, clock):
    with Athena(store, clock=clock, extractor=KnownClauses()) as athena:
        yield athena


@pytest.fixture
def lived(athena, memory, clock):
    """A memory with something in every tier."""
    memory.add([*KAYAK, *TAXES])
    athena.memory("ines", conversation="later").add(SISTER)
    memory.instruct("Answer briefly.")
    memory.remember("Ada works at Fennel.")
    clock.advance(days=2)
    memory.recall("Which sealant suits the kayak's hatch?")
    clock.advance(days=1)
    return memory
