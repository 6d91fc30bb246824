import random
from datetime import UTC, date, datetime

import pytest

from tests.support.chats import assistant, call, result, texts, user
from tests.support.telling import tell, triples


@pytest.mark.parametrize(
    ("said", "subject", "predicate", "value"),
    [
        ("My name is Ines.", "user", "name", "ines"),
        ("i live in ghent btw", "user", "lives in", "ghent"),
        ("I work for a firm called Fennel.", "user", "works at", "fennel"),
        ("I work at Marks and Spencer", "user", "works at", "marks and spencer"),
        ("I'm a paediatric nurse.", "user", "works as", "paediatric nurse"),
        ("What should I cook tonight?  I'm vegan.", "user", "diet", "vegan"),
        ("Since I'm diabetic, can you suggest a dessert?", "user", "has condition", "diabetic"),
        ("I live in Porto 🎉", "user", "lives in", "porto"),
        ("Ada is my sister. She lives in Tartu.", "ada", "lives in", "tartu"),
        ("My mum has asthma.", "my mum", "has condition", "asthma"),
        ("Noor leads Kestrel.", "noor", "leads", "kestrel"),
    ],
)
def test_a_fact_has_a_subject_a_predicate_and_a_value(memory, said, subject, predicate, value):
    memory.add(said)

    assert (subject, predicate, value) in triples(memory.facts())


@pytest.mark.parametrize(
    ("said", "words"),
    [
        ("leo cant have peanuts. like epipen level", "leo cant have peanuts"),
        ("my gp put me on sertraline", "my gp put me on sertraline"),
        ("whats a good desk for a tiny flat, im in a wheelchair btw", "im in a wheelchair"),
        ("I ran out of patience, so we went with Postgres.", "we went with Postgres"),
        ("I work at USA Today", "I work at USA Today"),
        ("I have to teach Saturday 10 AM sessions every week", "Saturday 10 AM sessions"),
        ("I'm not vegetarian", "I'm not vegetarian"),
    ],
)
def test_a_fact_is_a_quotation(memory, said, words):
    memory.add(said)

    assert any(words in fact.text for fact in memory.facts())
    assert all(fact.text in said for fact in memory.facts())


def test_a_terse_answer_is_quoted_with_its_question(memory):
    memory.add([assistant("Sure. Do you take any medication?"), user("just warfarin")])

    assert texts(memory.facts()) == ["(Do you take any medication?) just warfarin"]


def test_moving_house_does_not_end_an_allergy_from_the_same_sentence(athena, clock, memory):
    tell(athena, clock, "I live in Ghent and I'm allergic to walnuts.")
    tell(athena, clock, "We moved to Porto yesterday.")

    assert texts(memory.facts()) == ["I'm allergic to walnuts.", "We moved to Porto yesterday."]


@pytest.mark.parametrize(
    "again", ["I am allergic to walnuts", "As I said, I'm allergic to walnuts!"]
)
def test_a_repeat_adds_a_source_and_confidence(athena, clock, memory, again):
    (first,) = tell(athena, clock, "I am allergic to walnuts")
    (once,) = memory.facts()
    (second,) = tell(athena, clock, again)

    (twice,) = memory.facts()
    assert (twice.id, twice.sources) == (once.id, (first.id, second.id))
    assert twice.confidence > once.confidence


@pytest.mark.parametrize("order", [1, -1])
@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("I live in Ghent", "I moved to Porto"),
        ("I live in Ghent.", "I live in Porto."),
        ("My home is in Ghent.", "We've just relocated to Porto."),
    ],
)
def test_a_move_supersedes_by_its_date_not_its_arrival(athena, clock, memory, old, new, order):
    dated = [user(old, at="2024-01-10T09:00+00:00"), user(new, at="2024-06-10T09:00+00:00")]
    for message in dated[::order]:
        tell(athena, clock, message)

    assert triples(memory.facts()) == {("user", "lives in", "porto")}
    (then,) = memory.facts(as_of=datetime(2024, 3, 1, tzinfo=UTC))
    assert (then.value.lower(), then.until.date()) == ("ghent", date(2024, 6, 10))
    context = memory.recall("Do I live in Ghent?").text
    assert "Porto" in context
    assert all("no longer" in line for line in context.splitlines() if old in line)


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("I'm vegetarian.", "I'm no longer vegetarian."),
        ("I work at Acme.", "I've left Acme and work at Globex now."),
        ("My boss is Tom.", "My new boss is Sara."),
        ("The deadline for Kestrel is 14 June.", "The deadline for Kestrel moved to 1 July."),
        ("I drive a Corolla.", "I sold the Corolla."),
        ("I use vim.", "I switched from vim to Emacs."),
        ("I drink green tea every morning", "I stopped drinking green tea"),
        ("I'm pregnant", "I gave birth last week"),
        ("My phone is a Nokia", "My phone is a Moto now"),
    ],
)
def test_a_change_is_current_and_what_it_changed_is_history(athena, clock, memory, old, new):
    (before,) = tell(athena, clock, old)
    (after,) = tell(athena, clock, new)

    assert {fact.sources for fact in memory.facts()} == {(after.id,)}
    assert {fact.sources for fact in memory.facts(as_of=before.at)} == {(before.id,)}


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ("I live in Porto", "I moved to Hetzner"),
        ("I live in Porto", "I moved to Accounting"),
        ("We live in a flat in Porto now.", "Well I am moved in."),
        ("I live in Porto", "I moved to Munich. Just kidding!"),
        ("I live in Porto", "Omar: I live in Turin"),
        ("I live in Porto", "Make this friendlier: I live in Munich"),
        ("I live in Porto.", "I live in Portugal."),
        ("I live in Porto.", "We moved to Postgres."),
        ("I live in Porto.", "I moved to Ghent when I was ten."),
        ("Mira works at Fennel.", "Mira also works at Globex."),
        ("Mira works at Fennel.", "Tom works at Globex."),
        ("I work at Fennel.", "I joined Toastmasters."),
        ("I work at Fennel.", "I left Fennel early today."),
        ("I work at Fennel.", "I nearly quit my job."),
        ("I'm a teacher.", "I'm a writer."),
        ("My friend lives in Oslo.", "My friend lives in Rome."),
        ("The deadline for Kestrel is 14 June.", "The deadline for Atlas moved to 1 July."),
        ("I use Python.", "I switched to Firefox."),
        ("I drive a Corolla.", "My brother sold his Corolla."),
        ("I'm allergic to walnuts.", "I'm not allergic to milk any more."),
    ],
)
def test_a_fact_stays_current_beside_one_that_does_not_contradict_it(
    athena, clock, memory, first, second
):
    (said,) = tell(athena, clock, first)
    tell(athena, clock, second)

    assert (said.id,) in [fact.sources for fact in memory.facts()]


def test_the_later_of_two_messages_with_one_time_wins(athena, clock, memory):
    tell(athena, clock, "I live in Ghent.", "Sorry, I live in Porto.")

    assert [fact.value for fact in memory.facts()] == ["Porto"]


def test_a_stay_ends_by_itself_and_the_home_remains(athena, clock, memory):
    tell(athena, clock, "I live in Porto.")
    tell(athena, clock, "I'm living in Lisbon for the next two weeks")
    assert "Lisbon" in memory.recall("Any good cafes near me?").text

    clock.advance(days=14)

    assert texts(memory.facts()) == ["I live in Porto."]
    assert "Lisbon" not in memory.recall("Any good cafes near me?").text


def test_what_is_undated_ends_nothing(athena, clock, memory):
    tell(athena, clock, "I live in Porto.")
    tell(athena, clock, user("I moved to Ghent yesterday.", metadata={"undated": True}))

    assert "I live in Porto." in texts(memory.facts())
    context = memory.recall("When did I move to Ghent?").text
    assert "Undated" in context
    assert "[yesterday" not in context


@pytest.mark.parametrize(
    "said",
    [
        "If I lived in Oslo, I would ski.",
        "I wish I lived in Oslo.",
        "Pretend I'm a pirate. I live in Tortuga.",
        "In my novel, I live in Oslo.",
        "Do I live in Oslo?",
        "do i live in oslo",
        "My friend is diabetic",
        "My brother's wife is vegan.",
        "Joseph, a fellow producer, suggested peer review",
        'The advert goes "Ski with us. I live in Oslo, and I love snow."',
        "Here is the email: I live in Oslo.",
        "Please reply to this.\n\nFrom: Bo\nSubject: Hello\n\nI live in Oslo.",
        "> I live in Oslo.\nWho wrote that?",
        "kev sent this what do i say\n\nhey mate, i got diagnosed with diabetes and im off beer",
        "As a nurse, you should know this.",
        "I love your idea!",
        "this spreadsheet is giving me a heart attack",
        "Ich wohne in Oslo und habe zwei Katzen.",
    ],
)
def test_what_is_not_asserted_of_the_user_is_no_fact_about_them(athena, clock, memory, said):
    tell(athena, clock, said)

    assert [fact.text for fact in memory.facts() if fact.subject == "user"] == []


@pytest.mark.parametrize(
    "reply", [[], [assistant("Dear hiring manager, I am writing to apply...")]]
)
def test_a_line_for_someone_elses_letter_is_no_fact(memory, reply):
    memory.add([user("write a cover letter for my brother, from his pov"), *reply])
    memory.add("add this bit: I have type 1 diabetes")

    assert not [fact for fact in memory.facts() if "diabetes" in fact.text]


def test_replayed_prompts_and_contexts_teach_nothing(athena, clock, memory):
    tell(athena, clock, "I am allergic to walnuts and I live in Porto.")
    before = memory.facts()
    recalled = memory.prompt([user("What do you know about me?")])[-1]
    assert "Porto" in recalled["content"]

    for _ in range(20):
        system = {"role": "system", "content": "I live in Oslo."}
        echo = assistant("I am allergic to walnuts. Noor leads Kestrel.")
        tell(athena, clock, system, recalled, echo, call("1"), result("1", "I'm vegan."), "thanks")

    assert memory.facts() == before


def test_i_is_the_named_speaker(athena, clock, memory):
    tell(athena, clock, user("I live in Oslo.", name="Ann"), user("I live in Rome.", name="Bo"))

    assert triples(memory.facts()) == {("ann", "lives in", "oslo"), ("bo", "lives in", "rome")}
    assert memory.profile() == []


def test_users_do_not_see_each_others_claims_about_one_person(athena, clock):
    tell(athena, clock, "Dr Vale works at Mercy Hospital.", who="ann")
    tell(athena, clock, "Dr. Vale works at Hillside Clinic.", who="bo")

    for who, own, other in (("ann", "Mercy", "Hillside"), ("bo", "Hillside", "Mercy")):
        memory = athena.memory(who)
        seen = f"{memory.facts()} {memory.graph()} {memory.recall('Where does Dr Vale work?')}"
        assert own in seen
        assert other not in seen


@pytest.mark.parametrize(
    "text",
    ["Ines lives in Porto.", "the spare key: flowerpot", "I sold the sofa.", "我的猫叫豆包", "?"],
)
def test_remember_keeps_the_given_words(memory, text):
    assert memory.remember(text).text == text
    assert texts(memory.facts()) == [text]


@pytest.mark.parametrize("text", ["I live in Porto.", "The user lives in Porto.", "Lives in Porto"])
def test_what_is_remembered_supersedes_what_was_said(athena, clock, memory, text):
    tell(athena, clock, "I live in Ghent.")
    memory.remember(text)

    assert texts(memory.facts()) == texts(memory.profile()) == [text]


def test_habits_and_repeated_facts_are_patterns(athena, clock, memory):
    tell(athena, clock, "I go swimming every Sunday morning.", "I like tea.")
    for _ in range(3):
        tell(athena, clock, "I'm allergic to walnuts.", days=7)

    found = {pattern.text: pattern.frequency for pattern in memory.patterns()}
    assert found["I go swimming every Sunday morning."] == 1
    assert found["I'm allergic to walnuts."] == 3
    assert "I like tea." not in found


def test_no_jumble_breaks_the_reader(athena, clock, memory):
    pieces = """I I'm my Ada Ada's live in Porto moved allergic to never always forget that , . ?
        : ( ) - … ' " ``` 7 yesterday 豆包 🎉 \u200b \ud83d \0 [SEP] İ need
        call me and not""".split()  # noqa: SIM905
    pick = random.Random(0)
    said = [
        pick.choice(" \n").join(pick.choices(pieces, k=pick.randint(1, 14))) for _ in range(300)
    ]

    tell(athena, clock, *said)

    assert athena.stats().pending == ()
    assert all(fact.text and fact.subject and fact.value for fact in memory.facts())
    assert all(entity.name for entity in memory.graph().entities)
    assert all(memory.recall(text).tokens <= 1000 for text in said[:40])
