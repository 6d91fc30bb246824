import random
import re
from datetime import UTC, date, datetime
from importlib.resources import files

import pytest

from tests.support.chats import assistant, call, result, texts, user
from tests.support.telling import tell, triples


@pytest.mark.parametrize(
    ("said", "subject", "predicate", "value"),
    [
        ("My name is Ines.", "user", "name", "ines"),
        ("Hi, I'm Ines!", "user", "name", "ines"),
        ("i live in ghent btw", "user", "lives in", "ghent"),
        ("We’ve been living in a small flat in New York.", "user", "lives in", "new york"),
        ("I work for a firm called Fennel.", "user", "works at", "fennel"),
        ("I'm a paediatric nurse.", "user", "works as", "paediatric nurse"),
        ("What should I get my sister Ada?  I'm vegan.", "user", "diet", "vegan"),
        ("Since I'm diabetic, can you suggest a dessert?", "user", "has condition", "diabetic"),
        ("Remember: I have a severe nut allergy.", "user", "allergic to", "nut"),
        ("I can't eat shellfish.", "user", "avoids", "shellfish"),
        ("I prefer not to fly.", "user", "dislikes", "fly"),
        ("I live in Porto 🎉", "user", "lives in", "porto"),
        ("My cat is called 豆包.", "user", "cat", "豆包"),
        ("I stopped drinking coffee.", "user", "avoids", "coffee"),
        ("I like salt and vinegar crisps.", "user", "likes", "salt and vinegar crisps"),
        ("Teal is my favorite color.", "user", "favourite colour", "teal"),
        ("We adopted a dog named Rex.", "user", "dog", "rex"),
        ("My manager is Priya Nair.", "user", "manager", "priya nair"),
        ("Ada is my sister. She lives in Tartu.", "ada", "lives in", "tartu"),
        ("My mum has asthma.", "my mum", "has condition", "asthma"),
        ("My kayak is in the blue shed.", "my kayak", "location", "blue shed"),
        ("Ticket OPS-12 has been closed.", "ticket ops-12", "status", "closed"),
        ("Let's go with Postgres.", "user", "decided", "postgres"),
        ("Decision: the launch waits.", "user", "decided", "the launch waits"),
        ("As a vegan, what can I cook tonight?", "user", "diet", "vegan"),
        ("I'm a 42-year-old architect living in Malmö.", "user", "lives in", "malmö"),
        ("We've lived in Spain for ten years.", "user", "lives in", "spain"),
        ("The budget for Atlas is 40k.", "atlas", "budget", "40k"),
        ("Lena and Omar work on Atlas.", "lena", "works on", "atlas"),
        ("Noor, our CTO, leads Kestrel.", "noor", "leads", "kestrel"),
    ],
)
def test_what_people_tell_an_assistant_becomes_a_fact(
    athena, clock, memory, said, subject, predicate, value
):
    tell(athena, clock, said)

    assert (subject, predicate, value) in triples(memory.facts())


def test_each_fact_of_a_sentence_gets_a_text_of_its_own(athena, clock, memory):
    tell(athena, clock, "I'm a nurse at Fennel and live in Oslo, and I love jazz, chess and tea!")

    assert sorted(texts(memory.facts())) == [
        "I live in Oslo.",
        "I love chess.",
        "I love jazz.",
        "I love tea.",
        "I work at Fennel.",
        "I'm a nurse.",
    ]


@pytest.mark.parametrize(
    "again",
    ["I am allergic to walnuts", "As I said, I'm allergic to walnuts!", "i have a walnut allergy"],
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
        ("My home is in Ghent.", "We've just relocated from Ghent to Porto."),
        ("i'm based in ghent", "I don't live in Ghent anymore, I live in Porto now."),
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
        ("I enjoy rowing", "I can't stand rowing now"),
        ("I really love to row.", "I'm not into rowing any more."),
        ("I hate olives.", "I've come to love olives."),
        ("I'm vegetarian.", "I'm no longer vegetarian."),
        ("I work at Acme.", "I've joined Globex as a designer."),
        ("I prefer tea to coffee.", "I prefer coffee to tea."),
        ("My boss is Tom.", "My new boss is Sara."),
        ("Invoice 7731 is overdue.", "Invoice #7731 has been paid."),
        ("The deadline for Kestrel is 14 June.", "The deadline for Kestrel moved to 1 July."),
        ("Heron's deadline is 3 April.", "We pushed the Heron deadline to 10 April."),
        ("The launch is on 3 May.", "The launch has been pushed to 10 May."),
        ("My phone number is 555-0101.", "My new number is 555-0199."),
        ("My email is a@old.org.", "I changed my email address to b@new.org."),
        ("I drive a Corolla.", "I sold the Corolla and bought a Tesla."),
        ("I use vim.", "I switched to Emacs."),
        ("We use Jira.", "We replaced Jira with Linear."),
        ("Kestrel runs on MySQL.", "We moved Kestrel to ClickHouse."),
        ("I work at Fennel.", "I quit my job."),
        ("I work at Fennel.", "I'm no longer with Fennel."),
        ("I'm married to Jo.", "Jo and I got divorced."),
        ("I have two kids.", "I have three children now."),
        ("I go swimming every Tuesday.", "I don't go swimming anymore."),
        ("I play tennis.", "I gave up tennis."),
        ("Noor leads Kestrel.", "Omar has taken over Kestrel from Noor."),
        ("We chose Redis for the cache.", "We chose Memcached for the cache instead."),
    ],
)
def test_a_change_is_current_and_what_it_changed_is_history(athena, clock, memory, old, new):
    (before,) = tell(athena, clock, old)
    (after,) = tell(athena, clock, new)

    assert {fact.sources for fact in memory.facts()} == {(after.id,)}
    assert {fact.sources for fact in memory.facts(as_of=before.at)} == {(before.id,)}
    assert len(set(texts(memory.facts()))) == len(memory.facts())


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ("Mira works at Fennel", "Mira runs Fennel's chess club"),
        ("Mira works at Fennel.", "Mira also works at Globex."),
        ("Mira works at Fennel.", "Tom works at Globex."),
        ("I work at Fennel.", "I joined Toastmasters."),
        ("I live in Porto.", "I live in Portugal."),
        ("I live in Porto.", "We moved to Postgres."),
        ("I live in Porto.", "I moved to decaf."),
        ("I live in Porto.", "I moved to Ghent in 2009."),
        ("I live in Porto.", "I moved to Ghent when I was ten."),
        ("I'm a teacher.", "I'm a writer."),
        ("I love hiking in the hills.", "I hate hiking in the rain."),
        ("I use C++.", "I don't use C#."),
        ("My friend lives in Oslo.", "My friend lives in Rome."),
        ("Invoice 7731 is paid", "Invoice 7732 is overdue"),
        ("The deadline for Kestrel is 14 June.", "The deadline for Atlas moved to 1 July."),
        ("My work number is 555-1000.", "My home number is 555-2000."),
        ("My rent is 900 euros.", "My rent might go up to 1000 euros."),
        ("I work at Fennel.", "I left Fennel early today."),
        ("I work at Fennel.", "I nearly quit my job."),
        ("I work at Fennel.", "I was laid off last year."),
        ("I live in Porto.", "I moved to Lumen as an analyst."),
        ("I use Python.", "I switched to Firefox."),
        ("I use Postgres.", "I switched to SQLite for tests."),
        ("I use Postgres.", "We migrated from MySQL to MariaDB."),
        ("I drive a Corolla.", "My brother sold his Corolla."),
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

    assert texts(memory.facts()) == ["I live in Porto."]


@pytest.mark.parametrize(
    "said",
    [
        "I'm not vegetarian",
        "I'm almost vegan.",
        "I used to live in Oslo.",
        "If I lived in Oslo, I would ski.",
        "I wish I lived in Oslo.",
        "I want to quit and live in Oslo.",
        "Pretend I'm a pirate. I live in Tortuga.",
        "In my novel, I live in Oslo.",
        "Do I live in Oslo?",
        "do i live in oslo",
        "I live in Oslo, right?",
        "My friend is diabetic",
        "My brother's wife is vegan.",
        "My sister thinks I'm vegan.",
        'The advert goes "Ski with us. I live in Oslo, and I love snow."',
        "Here is the email: I live in Oslo.",
        "Please reply to this.\n\nFrom: Bo\nSubject: Hello\n\nI live in Oslo.",
        "> I live in Oslo.\nWho wrote that?",
        "I work at night.",
        "I live in fear of Mondays.",
        "As a nurse, you should know this.",
        "As a student, I partied a lot.",
        "I love your idea!",
    ],
)
def test_what_is_not_asserted_of_the_user_is_no_fact_about_them(athena, clock, memory, said):
    tell(athena, clock, said)

    assert [fact.text for fact in memory.facts() if fact.subject == "user"] == []


def test_replayed_prompts_and_contexts_teach_nothing(athena, clock, memory):
    tell(athena, clock, "I am allergic to walnuts and I live in Porto.")
    before = memory.facts()
    recalled = memory.prompt([user("Am I allergic to walnuts?")])[-1]
    assert "Porto" in recalled["content"]

    for _ in range(100):
        system = {"role": "system", "content": "I live in Oslo."}
        echo = assistant("I am allergic to walnuts. Noor leads Kestrel.")
        tell(athena, clock, system, recalled, echo, call("1"), result("1", "I'm vegan."), "thanks")

    assert memory.facts() == before


@pytest.mark.parametrize(
    "said", ["I ran a 10k yesterday", "Yesterday, I ran a 10k.", "Ran a 10k last night!"]
)
def test_an_event_is_dated_by_its_messages_own_clock(athena, clock, memory, said):
    tell(athena, clock, user(said, at="2022-03-01T00:30+09:00"))

    (run,) = memory.facts()
    assert (run.text, run.since.date()) == ("I ran a 10k on 28 Feb 2022.", date(2022, 2, 28))


def test_i_is_the_named_speaker(athena, clock, memory):
    tell(athena, clock, user("I live in Oslo.", name="Ann"), user("I live in Rome.", name="Bo"))

    assert texts(memory.facts()) == ["Ann: I live in Oslo.", "Bo: I live in Rome."]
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
    [
        "Ines lives in Porto.",
        "the spare key: flowerpot",
        "I am not vegetarian",
        "I sold the sofa.",
        "I got divorced.",
        "我的猫叫豆包",
        "?",
    ],
)
def test_remember_keeps_the_given_words(memory, text):
    assert memory.remember(text).text == text
    assert texts(memory.facts()) == [text]


@pytest.mark.parametrize("text", ["I live in Porto.", "The user lives in Porto.", "Lives in Porto"])
def test_what_is_remembered_supersedes_what_was_said(athena, clock, memory, text):
    tell(athena, clock, "I live in Ghent.")
    memory.remember(text)

    assert texts(memory.facts()) == texts(memory.profile()) == [text]


def test_the_profile_is_short_current_and_puts_what_matters_first(athena, clock, memory):
    tell(athena, clock, "I live in Ghent. I'm allergic to walnuts. Ada lives in Tartu.")
    tell(athena, clock, *(f"I like {thing}." for thing in ["tea", "jazz", "ferns", "maps"]))
    tell(athena, clock, "I moved to Porto. I'm vegan. I work at Fennel. I speak Dutch and Czech.")
    tell(athena, clock, "I have a cat. My name is Ines.")

    values = [fact.value for fact in memory.profile()]
    assert values[:4] == ["Ines", "walnuts", "vegan", "Porto"]
    assert len(values) == 8
    assert not {"Ghent", "Tartu"} & set(values)


def test_habits_and_repeated_doings_are_patterns(athena, clock, memory):
    tell(athena, clock, "On Sundays I call my mum.", "I like tea.")
    for _ in range(3):
        tell(athena, clock, "I went swimming yesterday.", days=7)

    found = {p.text.partition(" on ")[0]: p.frequency for p in memory.patterns()}
    assert (found["I call my mum"], found["I went swimming"]) == (1, 3)
    assert "I like tea." not in found


def test_no_jumble_of_the_rules_own_words_breaks_the_reader(athena, clock, memory):
    tables = files("athena_core.extract.reader")
    text = (tables / "predicates.toml").read_text() + (tables / "words.toml").read_text("utf-8")
    phrases = re.findall(r'"([^"\n]{1,30})"', text) + text.split()
    glue = "I I'm I've my Ada Ada's 's , . ? : and not a the to is have 7 yesterday - … ' \""
    pick = random.Random(0)

    def jumble():
        pools = pick.choices([phrases, glue.split()], k=pick.randint(1, 7))
        return " ".join([pick.choice(["I", "My", "Ada", "I'm", ""]), *map(pick.choice, pools)])

    tell(athena, clock, *(". ".join(jumble() for _ in range(20)) for _ in range(300)))

    assert all(fact.text and fact.subject and fact.value for fact in memory.facts())
    assert all(entity.name for entity in memory.graph().entities)
