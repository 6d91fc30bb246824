"""Questions about a whole subject or period, about a value, and about the last open matter."""

import pytest

from athena_core import Athena, Clause
from tests.support.chats import assistant, texts, user
from tests.support.extractors import ScriptedExtractor

ROOF = [
    "The surveyor found rot in 3 rafters of the roof",
    "Hartley Roofing quoted £8,400 to rebuild the roof",
    "The council approved Welsh slate for the roof",
    "A storm tore the tarpaulin off the roof on Sunday",
    "The roof was signed off by Mrs Okafor",
]
ADVICE = """Of course! A second opinion from a structural engineer protects you from needless work.

1. **Photograph the damage**: Take pictures from the loft and from the street.
2. **Ring the insurer**: Ask what the policy covers.

If you have any more questions, feel free to ask!"""


@pytest.fixture
def extractor():
    return ScriptedExtractor()


@pytest.fixture
def athena(store, clock, extractor):
    with Athena(store, clock=clock, extractor=extractor) as athena:
        yield athena


@pytest.fixture
def talk(athena, clock):
    def talk(*messages, days=7):
        added = athena.memory("ines", conversation=str(clock())).add(list(messages))
        clock.advance(days=days)
        return added

    return talk


@pytest.fixture
def roof(talk):
    for step in ROOF:
        talk(
            user("Hi there!"),
            assistant("Hello! How can I help?"),
            user(f"{step}, can you help me with that?"),
            assistant(ADVICE),
            user("Thanks, that helps!"),
        )
        talk("How do I keep a sourdough starter alive?", assistant("Feed it rye flour daily."))


@pytest.mark.usefixtures("roof")
@pytest.mark.parametrize(
    "question",
    [
        "Summarise how my roof went.",
        "In what order did I bring up the roof's problems?",
        "What did we decide about the roof?",
    ],
)
def test_an_outline_has_every_step_in_order_and_nothing_idle(memory, question):
    text = memory.recall(question).text

    places = [text.index(step) for step in ROOF]
    assert places == sorted(places)
    for idle in ("Hi there", "Thanks", "can you help", "feel free", "Of course", "sourdough"):
        assert idle not in text


@pytest.mark.usefixtures("roof")
def test_a_summary_has_the_gist_of_replies_and_an_order_has_none(memory):
    summary = memory.recall("Summarise how my roof went.").text

    assert "A second opinion from a structural engineer" in summary
    assert "Ring the insurer" in summary
    assert "assistant:" not in memory.recall("In what order did I work on the roof?").text


@pytest.mark.usefixtures("roof")
def test_the_extractor_can_ask_for_an_outline_in_any_wording(memory, extractor):
    extractor.kinds = {"overview": 0.9}

    context = memory.recall("the whole roof saga", budget=600)

    assert all(step in context.text for step in ROOF)
    assert "the gist of a reply" in {item.why for item in context.items}


@pytest.mark.usefixtures("roof")
def test_a_question_with_one_answer_gets_no_outline(memory, extractor):
    extractor.kinds = {"overview": 0.9}

    context = memory.recall("Which came first, the roof's storm or its slate?", budget=600)

    assert all(step in context.text for step in ROOF[2:4])
    assert "the gist of a reply" not in {item.why for item in context.items}


def test_a_busy_day_does_not_crowd_out_the_rest_of_the_span(memory, talk):
    talk("I first thought of a new roof after the leak in the attic.", days=100)
    talk(*(f"Roof quote {n} for my roof came to £{n},100." for n in range(1, 40)), days=100)
    talk("The builders finished the roof and took the scaffolding down.")

    text = memory.recall("Give me a recap of my roof.", budget=250).text

    assert "leak in the attic" in text
    assert "scaffolding" in text


def test_a_day_is_outlined_whatever_its_subjects(memory, talk):
    talk(
        user("I bought a kayak from Tomas.", at="2024-05-17T10:00Z"),
        user("Good morning!", at="2024-05-18T08:00Z"),
        user("The boiler broke down.", at="2024-05-18T09:00Z"),
        user("Noor got the job in Lisbon.", at="2024-05-18T18:00Z"),
        user("Yesterday the dentist pulled a molar.", at="2024-05-19T09:00Z"),
        user("The tax forms arrived.", at="2024-05-20T09:00Z"),
    )

    assert texts(memory.recall("What happened on 18 May 2024?").items) == [
        "The boiler broke down.",
        "Noor got the job in Lisbon.",
        "Yesterday the dentist pulled a molar.",
    ]


def test_a_text_to_summarise_is_no_question_about_the_past(memory, roof):
    context = memory.recall("Summarise this for my boss: the roof of the depot leaks.")

    assert "the gist of a reply" not in {item.why for item in context.items}


def test_every_statement_of_a_value_is_shown_however_long_its_message(memory, talk):
    code = "\n".join(f"    rows[{n}] = fetch(cursor, {n})" for n in range(22))
    for n in range(8):
        talk(f"The dashboard's response time is now {800 - 50 * n} ms.\n```python\n{code}\n```")

    text = memory.recall("What is my dashboard's response time?").text

    assert all(f"is now {800 - 50 * n} ms" in text for n in range(8))


def test_an_excerpt_keeps_the_sentence_that_takes_a_statement_back(memory, talk):
    talk(
        "We booked Hartley Roofing to start on the roof on 4 June for £8,400. But they cancelled. "
        + "The weather has been dull and the garden is a mess of leaves and twigs. " * 6
    )

    assert "But they cancelled." in memory.recall("Recap my roof.", budget=90).text


def test_an_outline_leaves_out_what_was_withheld_excluded_or_secret(memory, talk, extractor):
    extractor.clauses = [Clause("forget", "Forget the lawsuit", value="lawsuit")]
    talk("The roof lawsuit starts in June.", assistant("A roof lawsuit needs a good solicitor."))
    _, reply = talk("The roof portal's password is hunter2!x9.", assistant("Slate lasts longest."))
    talk("Forget the lawsuit.")

    for question in ("Summarise my roof.", "Recap everything so far."):
        text = memory.recall(question, exclude=[reply.id]).text
        assert "portal" in text
        assert not any(word in text for word in ("lawsuit", "solicitor", "hunter2", "Slate"))


def test_an_outline_keeps_one_speakers_private_matter_from_another(memory, talk, extractor):
    extractor.clauses = [Clause("fact", "I have epilepsy", value="epilepsy", facet="health")]
    talk(
        user("I have epilepsy, so Tomas must climb the roof.", name="Ines"),
        assistant("With epilepsy it is wise to stay off the roof."),
    )
    talk(user("The roof has 3 cracked slates.", name="Tomas"))

    def asked_by(name):
        return memory.prompt([user("Summarise our roof.", name=name)])[0]["content"]

    assert "epilepsy" in asked_by("Ines")
    assert "cracked slates" in asked_by("Tomas")
    assert "epilepsy" not in asked_by("Tomas")


@pytest.mark.parametrize("days", [0.001, 30])
@pytest.mark.parametrize("follow_up", ["still nothing??", "ugh, same error", "Any news?"])
def test_a_follow_up_in_a_new_conversation_gets_the_last_matter(memory, talk, follow_up, days):
    talk("How do I keep a sourdough starter alive?", assistant("Feed it rye flour daily."))
    talk(
        "My parcel from Lindqvist has not arrived.",
        assistant("I have asked the courier to trace parcel 7731."),
        "ok thanks",
        days=days,
    )

    text = memory.recall(follow_up).text

    assert "My parcel from Lindqvist has not arrived." in text
    assert "trace parcel 7731" in text


def test_the_last_matter_is_told_once(memory, talk):
    talk("The roof needs new slates.")

    assert memory.recall("Where did we leave off with the roof?").text.count("new slates") == 1


def test_a_denial_is_shown_with_what_it_denies(memory, talk):
    talk("I have never hired a roofer.")
    for n in range(12):
        talk(
            f"What does roofer number {n} do?", assistant(f"A roofer is hired by the day. {ADVICE}")
        )
    talk("I hired a roofer called Hartley.")

    text = memory.recall("Have I ever hired a roofer?", budget=300).text

    assert text.index("never hired a roofer") < text.index("roofer called Hartley")


def test_a_question_about_advice_gets_the_main_points_of_a_long_reply(memory, talk):
    points = [
        "Photograph the damage",
        "Ring the insurer",
        "Collect three quotes",
        "Book scaffolding",
    ]
    detail = "Take your time over this, and keep a written note of whatever is agreed. " * 9
    reply = "\n\n".join(f"{n}. **{point}**: {detail}" for n, point in enumerate(points, 1))
    for n in range(4):
        talk(f"Roof repair question {n}?", assistant(f"A roof repair needs a plan. {detail * 2}"))
    talk("A storm hit my roof. Help me plan the repair.", assistant(reply))

    text = memory.recall("How did you help me plan the roof repair after the storm?").text

    assert all(point in text for point in points)


def test_a_step_comes_with_what_changed_it_and_without_its_reply(memory, talk, extractor):
    extractor.clauses = [
        Clause("fact", "I live in Ghent", value="Ghent", predicate="lives in"),
        Clause("fact", "I moved to Porto", value="Porto", predicate="lives in", change=0.9),
    ]
    talk("I live in Ghent, and my roof leaks.", assistant("Ghent has many roofers."))
    talk("I moved to Porto.")

    text = memory.recall("Summarise my roof.").text

    assert "my roof leaks. [no longer current; since 10 Mar 2025: I moved to Porto]" in text
    assert "many roofers" not in text


def test_a_request_gets_a_preference_that_many_better_matches_outrank(memory, talk, extractor):
    extractor.kinds = {"profile": 1.0}
    talk("The cellar is damp again. I prefer to hire small local firms for a repair.")
    for n in range(30):
        talk(f"Who should I hire to repair my roof? Roofer {n} quoted £{n},100 for the repair.")

    text = memory.recall("Who should I hire to repair my roof?", budget=400).text

    assert "I prefer to hire small local firms" in text


def test_restatements_give_way_to_new_steps(memory, talk):
    repeats = [f"My roof is leaking again, and the roof worries me ({n})." for n in range(20)]
    talk(*repeats[:10], ROOF[1], *repeats[10:], ROOF[2], days=0.01)

    text = memory.recall("In what order did I bring up my roof?", budget=250).text

    assert ROOF[1] in text
    assert ROOF[2] in text
