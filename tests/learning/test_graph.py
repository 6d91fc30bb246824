import random
from datetime import timedelta

import pytest

from athena_core import Athena
from tests.support.chats import assistant, user
from tests.support.embedders import BagOfWords
from tests.support.telling import tell

FIRST_NAMES = ["Ann", "Ben", "Carl", "Dina", "Emil", "Fay"]
LAST_NAMES = ["Stone", "Miller", "Khan", "Berg", "Young", "Lopez"]


def edges(memory):
    return {(r.subject, r.predicate, r.object) for r in memory.graph().relations}


def test_the_graph_holds_typed_entities_and_edges_that_strengthen(athena, clock, memory):
    tell(athena, clock, "Noor leads Kestrel.", "Kestrel runs on ClickHouse.")
    tell(athena, clock, "Noor lives in Cairo.", "Noor works at Fennel.")
    tell(athena, clock, "Noor leads Kestrel.")

    graph = memory.graph()
    assert {entity.name: entity.kind for entity in graph.entities} == {
        "Noor": "person",
        "Kestrel": "project",
        "ClickHouse": "tool",
        "Cairo": "place",
        "Fennel": "organisation",
    }
    weights = {relation.object: relation.weight for relation in graph.relations}
    assert weights == {"Kestrel": 2, "ClickHouse": 1, "Cairo": 1, "Fennel": 1}
    assert {"leads", "lives in", "works at"} <= {relation.predicate for relation in graph.relations}


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ("Noor leads Kestrel", "Kestrel runs on ClickHouse"),
        ("noor manages kestrel", "Project Kestrel stores its events in ClickHouse."),
    ],
)
def test_two_hops_answer_among_thousands_of_messages(store, clock, first, second):
    pick = random.Random(0)
    words = ["database", "project", "use", "index", "backup", "schema", "team", "query", "table"]

    def noise():
        asked = (f"Which {' '.join(pick.sample(words, 4))} is best?" for _ in range(750))
        return [m for text in asked for m in (user(text), assistant("That depends on the load."))]

    with Athena(store, embedder=BagOfWords(), clock=clock) as athena:
        for said in ([first], noise(), [second], noise()):
            tell(athena, clock, *said, days=14)

        context = athena.memory("ines").recall("Which database does Noor's project use?").text

    assert first.lower() in context.lower()
    assert second.rstrip(".") in context


def test_only_promoted_chains_and_remember_write_to_the_graph(athena, clock, memory):
    tell(athena, clock, "I love Lisbon.")
    memory.remember("Ana works at Fennel.")
    assert edges(memory) == {("Ana", "works at", "Fennel")}

    for _ in range(3):
        memory.recall("Do I love Lisbon?")
        clock.advance(hours=2)

    assert ("user", "likes", "Lisbon") in edges(memory)


def test_a_person_stays_one_when_someone_manages_them(memory):
    memory.remember("My colleague Mira leads Project Heron.")
    memory.remember("Tomas manages Mira.")

    kinds = {entity.name: entity.kind for entity in memory.graph().entities}
    assert (kinds["Mira"], kinds["Project Heron"]) == ("person", "project")


def test_a_superseded_relation_leaves_the_graph_with_its_entity(athena, clock, memory):
    tell(athena, clock, "Ada lives in Tartu.")
    tell(athena, clock, "Ada moved to Riga.")

    assert {entity.name for entity in memory.graph().entities} == {"Ada", "Riga"}


@pytest.mark.parametrize(
    ("link", "name", "alias"),
    [("Robert goes by Bob.", "Robert", "Bob"), ("Ada is my sister.", "Ada", "My sister")],
)
def test_an_alias_is_the_same_entity_whenever_it_is_learned(
    athena, clock, memory, link, name, alias
):
    tell(athena, clock, f"{name} lives in Tartu.")
    tell(athena, clock, f"{alias} moved to Riga.")
    tell(athena, clock, link)

    assert {edge for edge in edges(memory) if edge[1] == "lives in"} == {(name, "lives in", "Riga")}
    (entity,) = [entity for entity in memory.graph().entities if entity.name == name]
    assert [each.lower() for each in entity.aliases] == [alias.lower()]


def test_an_alias_that_fits_two_people_changes_neither(athena, clock, memory):
    tell(athena, clock, "My sister Ada lives in Tartu.", "My sister Eva lives in Oslo.")
    tell(athena, clock, "My sister moved to Riga.")

    assert {("Ada", "lives in", "Tartu"), ("Eva", "lives in", "Oslo")} <= edges(memory)


def test_forgetting_a_message_takes_its_edges_and_brings_back_what_it_ended(athena, clock, memory):
    tell(athena, clock, "Ada lives in Tartu.")
    (moved,) = tell(athena, clock, "Ada moved to Riga.")

    memory.forget(moved.id)

    assert edges(memory) == {("Ada", "lives in", "Tartu")}


def test_the_walk_does_not_go_on_through_the_user_or_a_hub(athena, clock, memory):
    staff = [f"{first} {last} works at Fennel." for first in FIRST_NAMES for last in LAST_NAMES]
    tell(athena, clock, "Noor is my boss.", "I live in Oslo.", *staff, "Noor works at Fennel.")

    context = memory.recall("Who is my boss?", budget=2000)

    linked = [item.text for item in context.items if "graph" in item.why]
    assert set(linked) <= {"Noor works at Fennel.", "Noor is my boss."}
    assert "Noor works at Fennel." in context.text


@pytest.mark.parametrize("seed", range(5))
def test_neither_facts_nor_the_graph_depend_on_the_order_of_arrival(athena, clock, seed):
    pick = random.Random(seed)
    people, places = ["Ada", "Eva", "Bob", "My sister"], ["Oslo", "Riga", "Tartu"]
    forms = [
        *("{0} lives in {2}.", "{0} moved to {2}.", "{0} doesn't live in {2}.", "{0} likes {2}."),
        *("{0} hates {2}.", "{0} is my sister.", "{0} goes by {1}.", "{0} reports to {1}."),
    ]
    said = [
        user(
            pick.choice(forms).format(*pick.sample(people, 2), pick.choice(places)),
            id=str(n),
            at=clock() - timedelta(30 - n),
        )
        for n in range(20)
    ]
    for who, messages in (("in order", said), ("shuffled", pick.sample(said, len(said)))):
        for message in messages:
            athena.memory(who, conversation=message["id"]).add(message)
            athena.memory(who).facts()

    assert athena.memory("in order").facts() == athena.memory("shuffled").facts() != []


def test_a_decision_for_a_tool_enters_the_graph(athena, clock, memory):
    tell(athena, clock, "We decided to go with Postgres for the billing service.")

    assert edges(memory) == {("user", "decided", "Postgres")}


@pytest.mark.parametrize(
    ("first", "second", "name"),
    [
        ("Katherine (Kate) leads Atlas.", "Kate lives in York.", "Katherine"),
        ("My colleague Noor Haddad leads Atlas.", "Noor lives in York.", "Noor Haddad"),
        ("Robert, also known as Bob, leads Atlas.", "Bob lives in York.", "Robert"),
    ],
)
def test_a_short_name_joins_its_owner(athena, clock, memory, first, second, name):
    tell(athena, clock, first)
    tell(athena, clock, second)

    assert {(subject, object) for subject, _, object in edges(memory)} == {
        (name, "Atlas"),
        (name, "York"),
    }
