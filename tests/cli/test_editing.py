"""Correcting memories, and choosing projects and teams, on the command line."""

import subprocess

import pytest

from athena_core import Athena
from tests.cli.test_commands import assert_refused
from tests.scopes.reading import FirstWordExtractor
from tests.support.embedders import BagOfWords

INES, POLICIES = ("-u", "ines"), ("--team", "policies")


def texts(run, subject, *options):
    return [row["text"] for row in run("show", subject, "--json", *options).json]


def test_a_fact_is_remembered_revised_and_retracted(run):
    first = run("remember", "The kayak is in the shed.", *INES, "--json")
    second = run("revise", first.json["id"], "The kayak is on the roof.", *INES, "--json").json

    assert "'ines' is new" in first.err
    assert texts(run, "facts") == texts(run, "profile") == ["The kayak is on the roof."]
    assert run("retract", second["id"], *INES).out == "Retracted: The kayak is on the roof.\n"
    assert "The kayak is on the roof." not in texts(run, "facts")


@pytest.mark.parametrize(("verb", "subject"), [("remember", "facts"), ("instruct", "instructions")])
def test_until_is_kept_and_shown(run, verb, subject):
    run(verb, "Use the side door.", *INES, "--until", "2200-01-02T03:04+00:00")

    assert "2200-01-02 03:04" in run("show", subject).out
    assert_refused(run(verb, "Use it.", *INES, "--until", "2020-01-01"), "must be after now")


def test_restore_undoes_a_spoken_request_to_forget(run, store):
    with Athena(store, embedder=BagOfWords(), extractor=FirstWordExtractor()) as athena:
        athena.memory("ines").add(["I owe the bank 9000 euros.", "Forget that I owe the bank."])
    hidden = [row for row in run("show", "messages", "--json").json if row["withheld"]]

    assert "withheld" in run("show", "messages").out
    assert run("restore", hidden[0]["id"], *INES).out == "Restored 2 messages.\n"
    assert "withheld" not in run("show", "messages").out


def test_a_project_is_kept_apart_and_a_dot_names_the_repository(run, tmp_path, monkeypatch):
    subprocess.run(["git", "init", "-q", tmp_path / "shop"], check=True)
    (tmp_path / "shop/src").mkdir()
    monkeypatch.setenv("ATHENA_STORE", str(tmp_path / "athena.db"))
    monkeypatch.chdir(tmp_path / "shop/src")

    run("instruct", "Always use pnpm.", *INES, "--project", ".")

    assert texts(run, "instructions", "--project", tmp_path / "shop") == ["Always use pnpm."]
    assert texts(run, "instructions") == []
    assert str(tmp_path / "shop") in run("show", "users").out
    assert_refused(run("show", "facts", "-p", "shpo"), "no project 'shpo'. They have '/")


def test_a_team_is_written_with_team_and_read_with_shared(run, monkeypatch):
    monkeypatch.setenv("ATHENA_USER", "ines")
    run("remember", "My kayak is blue.")
    run("remember", "Returns are free for 30 days.", *POLICIES)

    for command in ("recall", "search"):
        assert "30 days" not in run(command, "Are returns free?").out
        shown = run(command, "Are returns free?", "--shared", "policies").out
        assert any("30 days" in line and "policies" in line for line in shown.splitlines())
    assert [team["name"] for team in run("show", "teams", "--json").json] == ["policies"]
    assert run("erase", *POLICIES, "--yes").out == "Erased 'policies'.\n"
    assert (run("show", "teams").out, texts(run, "facts")) == ("No teams.\n", ["My kayak is blue."])


def test_a_team_moves_to_another_store(run):
    run("remember", "Returns are free for 30 days.", *POLICIES)

    assert run("export", "team.jsonl", *POLICIES).code == 0
    assert run("import", "team.jsonl", "--team", "rules", "-s", "new.db").code == 0
    assert texts(run, "facts", "--team", "rules", "-s", "new.db") == texts(run, "facts", *POLICIES)
    assert run("show", "users", "-s", "new.db").out == "No users.\n"


@pytest.mark.parametrize(
    ("arguments", "words", "code"),
    [
        (("remember", "A fact."), "--user or --team", 2),
        (("remember", "A fact.", *INES, *POLICIES), "not both", 2),
        (("remember", "A fact.", *POLICIES, "-p", "shop"), "no --project", 2),
        (("recall", "a", *POLICIES, "--shared", "other"), "--shared goes with --user", 2),
        (("erase", *INES, "--project", "shop"), "No such option", 2),
        (("show", "facts", "--team", "ines"), "no team 'ines'. This store has 'policies'", 1),
        (("revise", "nothing", "A fact.", *INES), "No current fact", 1),
        (("retract", "nothing", *INES), "No fact", 1),
        (("restore", "nothing", *INES), "No withheld message", 1),
    ],
)
def test_a_mistake_is_named(run, arguments, words, code):
    run("remember", "My kayak is blue.", *INES)
    run("remember", "Returns are free.", *POLICIES)

    assert_refused(run(*arguments), words, code)


def test_rebuild_learns_from_messages_that_were_never_read(run, store):
    with Athena(store, embedder=BagOfWords(), extractor=False) as athena:
        athena.memory("ines").add("I am allergic to walnuts.")

    assert run("rebuild").out == "Read 1 message again.\n"
    assert "walnuts" in texts(run, "facts")[0]


def test_compact_gives_back_the_space_of_an_erased_user(run, store):
    with Athena(store, embedder=BagOfWords(), extractor=False) as athena:
        athena.memory("ines").remember("My kayak is blue.")
        athena.memory("tomas").add([f"Message {n}. " * 20 for n in range(500)])
        athena.erase("tomas")
    before = store.stat().st_size

    assert run("compact").out == "Compacted.\n"
    assert store.stat().st_size < before / 2
    assert texts(run, "facts") == ["My kayak is blue."]
