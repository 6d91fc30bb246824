import pytest

from athena_core import Athena
from athena_core.text.tokens import count_tokens
from tests.support.chats import assistant
from tests.support.embedders import BagOfWords
from tests.support.telling import tell

ASKED = "The user asked about: descale, kettle."


def open_items(memory):
    return [item for chain in memory.chains() for item in chain.open_items]


@pytest.mark.parametrize(
    ("said", "low", "high"),
    [
        ("thanks!", 0, 0.3),
        ("Hi! How are you? Lovely weather today.", 0, 0.3),
        ("haha yeah, sounds good. Talk soon", 0, 0.3),
        ("How do I descale a kettle?", 0.4, 0.7),
        ("The bus was late again this morning.", 0.4, 0.7),
        ("I went swimming in the lake yesterday.", 0.4, 0.7),
        ("Wie entkalke ich einen Wasserkocher?", 0.4, 0.7),
        ("What is Kubernetes?", 0.4, 0.7),
        ("I run the script and I keep getting a 404.", 0.4, 0.7),
        ("I'm not vegetarian any more.", 0.85, 1),
        ("I use a wheelchair.", 0.85, 1),
        ("I'm in Lisbon until March.", 0.4, 0.7),
        ("Project Heron must be GDPR compliant.", 0.85, 1),
        ("I'm allergic to walnuts.", 0.85, 1),
        ("Noor leads Kestrel.", 0.85, 1),
        ("We agreed to ship without the export.", 0.85, 1),
        ("From now on, answer in French.", 0.85, 1),
    ],
)
def test_importance_falls_in_the_band_of_what_was_said(athena, clock, memory, said, low, high):
    tell(athena, clock, said, assistant("Of course."))

    (chain,) = memory.chains()
    assert low <= chain.importance <= high


def test_a_short_summary_keeps_what_was_decided_and_what_is_open(athena, clock, memory):
    filler = "The venue has a long hall, a small garden, and parking for about thirty cars."
    tell(
        athena,
        clock,
        f"{filler} We decided to hold the party at the boathouse. {filler.replace('a ', 'one ')} "
        f"The venue closes at midnight, like every venue in town. We still need to pick a caterer.",
        assistant("The boathouse is a fine venue for a party. " * 20),
    )

    (chain,) = memory.chains()
    assert "We decided to hold the party at the boathouse." in chain.summary
    assert "We still need to pick a caterer." in chain.summary
    assert count_tokens(chain.summary) <= 60


@pytest.mark.parametrize("text", ["猫" * 900, "x" * 900, "I live in Oslo and " * 20_000])
def test_a_summary_is_short_whatever_the_message(store, clock, text):
    with Athena(store, embedder=BagOfWords(), clock=clock) as athena:
        tell(athena, clock, text)

        assert all(count_tokens(chain.summary) <= 62 for chain in athena.memory("ines").chains())


@pytest.mark.parametrize(
    ("opened", "unrelated", "resolved"),
    [
        ("I need to renew my passport.", "I lost my passport.", "I finally renewed my passport."),
        ("Can you remind me to call the dentist?", "I called Ada.", "I phoned the dentist today."),
        ("TODO: buy toner", "I haven't bought the toner.", "Ordered the toner."),
        ("We haven't decided on a venue yet.", "Is the venue sorted?", "We chose the venue."),
        ("The brake noise is still unresolved.", "The horn is fixed.", "The brake noise is fixed."),
        (
            "Still waiting for the gearbox.",
            "The gearbox will be delivered.",
            "The gearbox arrived.",
        ),
        ("TODO: email the landlord about the boiler", "The boiler hums.", "I emailed the landlord"),
        ("Note to self: buy a charger", "I lost a charger.", "I bought a charger."),
        ("The login bug isn't fixed yet.", "The login bug is odd.", "I fixed the login bug."),
        ("I'll send the report tomorrow.", "The report is long.", "I sent the report."),
        (
            "I need to call the plumber.",
            "The plumber is expensive.",
            "No need to call the plumber.",
        ),
        ("I need to pay invoice 7732.", "Invoice 7731 is paid.", "I paid invoice 7732."),
        (
            "I must book a flight to Oslo.",
            "I booked a flight to Rome.",
            "Never mind the Oslo flight.",
        ),
    ],
)
def test_an_item_is_open_until_a_later_chain_resolves_it(
    athena, clock, memory, opened, unrelated, resolved
):
    tell(athena, clock, opened)
    tell(athena, clock, unrelated)
    assert len(memory.chains()[0].open_items) == 1

    tell(athena, clock, resolved)

    assert open_items(memory) == []


@pytest.mark.parametrize(
    "said",
    ["To do:\n- call the vet\n- renew the lease", "I need to call the vet and renew the lease."],
)
def test_each_errand_of_a_list_is_an_item(athena, clock, memory, said):
    tell(athena, clock, said)

    vet, lease = open_items(memory)
    assert "call the vet" in vet
    assert "renew the lease" in lease


def test_a_terse_report_closes_one_item_of_three(athena, clock, memory):
    tell(athena, clock, "need to sort removals, change gp, and tell the school")
    assert len(open_items(memory)) == 3

    tell(athena, clock, "removals booked")

    assert open_items(memory) == ["change gp", "tell the school"]


@pytest.mark.parametrize(
    ("said", "summary"),
    [
        (
            [assistant("Sure! Boil vinegar in the kettle. Then")],
            f"{ASKED} Assistant: Boil vinegar in the kettle.",
        ),
        ([], ASKED),
    ],
)
def test_a_summary_is_no_echoed_question_and_no_fragment(athena, clock, memory, said, summary):
    tell(athena, clock, "How do I descale a kettle?", *said)

    assert memory.chains()[0].summary == summary


def test_an_item_can_be_opened_again(athena, clock, memory):
    for said in (
        "I need to call the bank.",
        "I called the bank.",
        "I have to call the bank.",
    ):
        tell(athena, clock, said)

    assert [len(chain.open_items) for chain in memory.chains()] == [0, 0, 1]


@pytest.mark.parametrize(
    "said",
    [
        "I need to know the capital of Peru.",
        "I have to say, wow.",
        "Must have been fun!",
        "Don't open with the plate, start with what's unresolved.",
        "Always list the invoices that are overdue.",
        "From now on, remind me to use metric units.",
    ],
)
def test_a_turn_of_phrase_opens_nothing(athena, clock, memory, said):
    tell(athena, clock, said)

    assert open_items(memory) == []
