"""`project` and `shared`, on every backend."""

import pytest

from athena_core import BearerTokens, InputError
from tests.support.chats import texts

POLICY = "Returns are free for 30 days."


def test_a_project_sees_the_users_own_memory_and_wins_a_conflict(athena, memory):
    shop, blog = (athena.memory("ines", project=name) for name in ("shop", "blog"))
    own = ["Always answer in English.", "Always sign commits."]
    memory.add(["I live in Porto.", "I play chess.", *own])

    shop.add(["I live in Ghent.", "Always answer in French."])

    assert sorted(texts(shop.facts())) == ["I live in Ghent.", "I play chess."]
    assert texts(shop.instructions()) == ["Always sign commits.", "Always answer in French."]
    notes = shop.recall("Write the release notes.").text
    assert "English" not in notes
    assert "- in this project: Always answer in French.\n- Always sign commits." in notes
    home = shop.recall("Where do I live?").text
    assert ("Ghent" in home, "Porto" in home) == (True, False)
    for elsewhere in (memory, blog):
        assert texts(elsewhere.facts()) == ["I live in Porto.", "I play chess."]
        assert texts(elsewhere.instructions()) == own


def test_an_edit_from_a_project_changes_the_memory_that_holds_the_fact(athena, memory):
    shop = athena.memory("ines", project="shop")
    own, local = memory.remember("The kayak is blue."), shop.remember("The port is 8000.")

    shop.revise(own.id, "The kayak is red.")
    shop.revise(local.id, "The port is 9000.")

    assert texts(memory.facts()) == ["The kayak is red."]
    assert sorted(texts(shop.facts())) == ["The kayak is red.", "The port is 9000."]


def test_a_fact_that_a_project_overrode_returns_when_the_projects_ends(athena, memory, clock):
    shop = athena.memory("ines", project="shop")
    memory.add("I live in Porto.")
    shop.remember("I live in Ghent.", until=clock.now.replace(day=5))

    clock.advance(days=3)

    assert texts(shop.facts()) == ["I live in Porto."]


def test_users_lists_projects_and_erase_covers_them(athena):
    athena.memory("ines", project="shop").add("Hello")
    athena.shared("ines").add("Hello")

    assert [(one.name, one.projects) for one in athena.users()] == [("ines", ("shop",))]
    athena.erase("ines")
    assert (athena.users(), len(athena.users(shared=True))) == ([], 1)


def test_a_token_opens_one_users_memory_until_they_are_erased(athena, backend):
    with BearerTokens(backend["store"]) as tokens:
        token, other = tokens.create("ines", tenant="acme"), tokens.create("ines")
        athena.memory("ines", tenant="acme").add("Hello")
        athena.compact()
        assert (tokens.verify(token).tenant, tokens.verify(token).user) == ("acme", "ines")

        athena.erase("ines", tenant="acme")

        assert (tokens.verify(token), tokens.grants()) == (None, [tokens.verify(other)])


def test_a_teams_items_are_labelled_and_share_the_budget(athena):
    athena.shared("policies").remember(POLICY)
    memory = athena.memory("ines", shared=["policies", "empty so far"])
    memory.add([f"I sent back {n} returns, all free." for n in range(40)])

    context = memory.recall("For how many days are returns free?", budget=150)

    assert {item.origin for item in context.items if item.text == POLICY} == {"policies"}
    assert {item.origin for item in context.items if item.text != POLICY} == {None}
    assert context.tokens <= 150
    assert [team.name for team in athena.users(shared=True)] == ["policies"]


def test_a_user_cannot_set_aside_a_teams_instruction(athena):
    athena.shared("policies").instruct("Always answer in English.")
    memory = athena.memory("ines", shared=["policies"])

    memory.add("Always answer in French.")

    assert "Always answer in English." in memory.recall("Hello").text


def test_a_users_recall_leaves_no_trace_in_a_team(athena, clock):
    team = athena.shared("policies")
    team.add(POLICY)
    clock.advance(hours=2)
    before = team.chains()

    assert POLICY in athena.memory("ines", shared=["policies"]).recall("Are returns free?").text
    assert team.chains() == before


@pytest.mark.parametrize("scope", [{"project": ""}, {"shared": "policies"}, {"shared": [""]}])
def test_a_bad_scope_is_refused(athena, scope):
    with pytest.raises(InputError, match=next(iter(scope))):
        athena.memory("ines", **scope)
