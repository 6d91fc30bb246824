from datetime import timedelta, timezone
from html import unescape
from typing import get_args

import pytest

from athena_core import Athena, InputError, Item, Records, views
from athena_core.records import ItemKind
from tests.support.chats import call, result, user
from tests.support.embedders import BagOfWords
from tests.views.markup import HOSTILE, KEY, Markup, everything


def test_a_context_shows_each_items_tier_heat_sources_and_reason(lived):
    context = lived.recall("Which sealant suits the kayak's hatch?", reinforce=False)

    rows = Markup(context._repr_html_()).rows

    assert [row["Text"] for row in rows] == [item.text for item in context.items]
    assert [row["Why"] for row in rows] == [item.why for item in context.items]
    assert (rows[0]["Tier"], rows[0]["Text"]) == ("core", "Answer briefly.")
    item, row = next(p for p in zip(context.items, rows, strict=True) if p[0].kind == "message")
    assert (row["Tier"], row["Heat"]) == ("log", f"{item.heat:.2f}")
    assert item.sources[0].endswith(row["Sources"].lstrip("…"))


def test_chains_show_their_heat_and_state(lived):
    chains = lived.chains()

    rows = Markup(chains._repr_html_()).rows

    assert [row["Heat"] for row in rows] == [f"{chain.heat:.2f}" for chain in chains]
    assert [row["State"].split()[0] for row in rows] == [chain.state for chain in chains]
    assert ["promoted" in row["State"] for row in rows] == [chain.promoted for chain in chains]


def test_every_list_of_records_has_a_row_for_each(athena, lived):
    graph = lived.graph()
    lists = [lived.messages(), lived.instructions(), lived.facts(), lived.search("kayak")]

    for records in [*lists, graph.entities, graph.relations, athena.users()]:
        assert len(Markup(records._repr_html_()).rows) == len(records) > 0


def test_a_memory_shows_the_instructions_of_all_its_agents(athena, memory):
    athena.memory("ines", agent="planner").instruct("Answer briefly.")

    [row] = Markup(memory._repr_html_()).rows

    assert (row["Instruction"], row["Agent"]) == ("Answer briefly.", "planner")


def test_facts_and_instructions_show_who_said_them_and_when_they_end(memory):
    memory.add([user("I take warfarin.", name="Tomas"), user("Always use metres.", name="Tomas")])
    memory.remember("The lift is broken.", until="2025-04-01")
    memory.instruct("Answer briefly.", until="2025-05-01")

    said, given = Markup(memory.facts()._repr_html_()).rows
    asked, pinned = Markup(memory.instructions()._repr_html_()).rows

    assert (said["Facet"], said["Speaker"], asked["Speaker"]) == ("health private", *["Tomas"] * 2)
    assert (given["Until"], pinned["Until"]) == ("2025-04-01", "2025-05-01")
    assert list(memory.facts().to_frame().private) == [True, False]


def test_messages_show_their_conversations_title_and_whether_they_are_withheld(memory):
    memory.add([user("I take warfarin.", metadata={"title": "Pills"}), user("Forget warfarin.")])

    row, _ = Markup(memory.messages()._repr_html_()).rows

    assert (row["Conversation"], row["Role"]) == ("Pills", "user withheld")


def test_what_comes_from_a_shared_memory_names_it(athena):
    athena.shared("support").add("Returns are accepted for thirty days.")
    memory = athena.memory("ines", shared=["support"])

    for found in (memory.search("returns"), memory.recall("When are returns accepted?")):
        assert [row["Origin"] for row in Markup(found._repr_html_()).rows] == ["support"]


@pytest.mark.parametrize("kind", get_args(ItemKind))
def test_every_kind_of_item_has_a_tier(kind):
    [row] = Markup(views.to_html([Item(kind, "Text", (), 1, "why")])).rows

    assert row["Tier"]


def test_an_empty_memory_has_views(memory):
    assert "Nothing is stored yet" in memory._repr_html_()
    assert "Nothing has been promoted" in views.graph_picture(memory.graph()).svg
    assert all(everything(memory))


def test_looking_changes_nothing(lived):
    before = lived.chains()

    everything(lived)

    assert lived.chains() == before


def test_stored_text_stays_text(athena, clock):
    memory = athena.memory(HOSTILE, conversation=HOSTILE, agent=HOSTILE, tenant=HOSTILE)
    said = user(f"My cat is called {HOSTILE}", name=HOSTILE, metadata={HOSTILE: HOSTILE})
    memory.add([{**said, "id": HOSTILE}, *[said] * 6, call(HOSTILE, arguments=HOSTILE)])
    memory.instruct(HOSTILE)
    memory.remember(f"Ada owns {HOSTILE}")
    clock.advance(hours=1)

    for view in everything(memory):
        markup = Markup(view)
        assert "img" not in markup.tags
        assert "onerror" not in markup.attributes
    assert HOSTILE in Markup(memory.messages()._repr_html_()).rows[0]["Message"]


def test_secrets_are_masked_in_text_metadata_and_tool_calls(memory, clock):
    labels = {"note": KEY, "login": {"password": "tr0ub4dor"}, "keys": [KEY], "shop": "north"}
    memory.add([user(f"My key is {KEY}", metadata=labels), call("a", arguments=f'"{KEY}"')])
    memory.add(result("a", "x " * 192 + KEY))  # A cut through a key must not hide it from masking.
    clock.advance(hours=1)

    shown = unescape("".join(everything(memory)) + memory.messages().to_frame().to_csv())

    assert KEY[:12] not in shown
    assert "tr0ub4dor" not in shown
    assert '"shop": "north"' in shown
    assert "look_up" in shown


def test_styles_reach_nothing_outside_the_view(lived):
    markup = Markup(lived._repr_html_())

    rules = [rule.partition("{")[0] for rule in markup.style.split("}") if rule.strip()]

    assert rules
    assert all(part.startswith(".athena") for part in map(str.strip, rules))


def test_a_large_memory_has_a_small_view_that_says_what_was_cut(clock):
    with Athena(":memory:", embedder=BagOfWords(), extractor=False, clock=clock) as athena:
        memory = athena.memory("ines")
        hours = [clock.now - timedelta(hours=300 - n) for n in range(300)]
        memory.add([user(f"Invoice {n} is overdue.", at=at) for n, at in enumerate(hours)])
        memory.add("long " * 20_000)

        whole, log = memory._repr_html_(), memory.messages()._repr_html_()

    assert max(len(whole), len(log)) < 60_000
    assert "The hottest 8 of 301" in whole
    assert "The last 50 of 301" in log
    assert "(99,600 more characters)" in log


def test_a_frame_has_a_row_for_each_record_and_one_column_of_times(memory, clock):
    tokyo = clock.now.astimezone(timezone(timedelta(hours=9)))
    memory.add([user("I bought a kayak.", at=tokyo), user("It is red.", metadata={"shop": 2})])

    frame = memory.messages().to_frame()

    assert list(frame.text) == ["I bought a kayak.", "It is red."]
    assert list(frame["at"].dt.hour) == [9, 9]
    assert list(frame.metadata) == [{}, {"shop": 2}]
    assert memory.search("kayak").to_frame().text[0] == "I bought a kayak."
    assert list(memory.chains().to_frame().heat) == [chain.heat for chain in memory.chains()]
    assert Records().to_frame().empty


@pytest.mark.parametrize("view", [views.to_html, views.to_frame])
def test_what_is_not_a_record_is_refused(view):
    with pytest.raises(InputError, match="records"):
        view(["text"])
