import stat
import subprocess
import sys

import pytest

from athena_core import Athena
from tests.support.chats import assistant, user
from tests.support.embedders import BagOfWords
from tests.transfer.exports import chatgpt, write

KAYAK = "The kayak is in the blue shed."
LOOKS = [
    ("recall", "kayak"),
    ("search", "kayak"),
    ("report",),
    ("export", "out.jsonl"),
    *(
        ("show", subject)
        for subject in "users messages chains instructions facts patterns pending stats".split()  # noqa: SIM905
    ),
]


@pytest.fixture
def athena(store, clock):
    with Athena(store, embedder=BagOfWords(), clock=clock) as athena:
        yield athena


@pytest.fixture
def filled(athena, memory, clock):
    for text in (KAYAK, "I am allergic to walnuts.", "From now on, answer in French."):
        memory.add([user(text, metadata={"about": text.split()[1]}), assistant("Noted.")])
        clock.advance(hours=2)
    athena.consolidate()
    return memory


def assert_refused(result, words, code=1):
    assert (result.code, result.out) == (code, "")
    assert result.err.startswith("athena: ")
    assert result.err.count("\n") == 1
    assert words in result.err


def test_help_names_every_command_and_loads_no_heavy_library():
    script = (
        "import sys; from athena_core.cli import main; main(['--help']); "
        "print({'numpy', 'rich', 'pydantic'} & set(sys.modules))"
    )
    shown = subprocess.check_output([sys.executable, "-c", script], text=True)

    names = "demo chat import export recall search show forget erase consolidate reembed report"
    assert all(f"\n  {name} " in shown for name in names.split())
    assert shown.endswith("set()\n")


@pytest.mark.parametrize("command", LOOKS, ids=" ".join)
def test_looking_creates_no_store(run, tmp_path, command):
    assert_refused(run(*command), "There is no store at")
    assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize("command", LOOKS, ids=" ".join)
def test_looking_warms_nothing_and_needs_no_name_for_the_only_user(run, filled, command):
    before = filled.chains()

    assert run(*command).code == 0
    assert run(*command, "--json").json is not None
    assert filled.chains() == before


def test_only_commands_that_embed_need_the_embedder_of_the_store(run, filled, monkeypatch):
    monkeypatch.delenv("ATHENA_EMBEDDER")
    id = filled.messages()[0].id

    assert_refused(run("search", "kayak"), "embedded with 'bag-of-words'")
    for command in [*LOOKS[2:], ("consolidate",), ("forget", id, "-u", "ines")]:
        assert run(*command).code == 0


def test_recall_gives_its_reasons(run, filled):
    context = run("recall", "Where is the kayak?", "--json").json
    [found] = [item for item in context["items"] if item["kind"] == "message"][:1]

    assert found["text"] == KAYAK
    assert found["why"].split()[0] in run("recall", "Where is the kayak?").out
    assert run("recall", "Where is the kayak?", "--text").out == context["text"] + "\n"


def test_search_takes_filters(run, filled):
    def found(*options):
        return [hit["text"] for hit in run("search", "kayak walnuts", "--json", *options).json]

    assert found("--where", "about=kayak") == [KAYAK]
    assert KAYAK not in found("--since", "2025-03-03T10:00+00:00")
    assert len(found("-k", 1)) == 1


def test_a_table_has_whole_ids_and_says_what_it_left_out(run, filled):
    shown = run("show", "chains", "--limit", 1).out

    assert filled.chains()[-1].id in shown
    assert "newest 1 of 3" in shown


def test_stored_text_cannot_style_or_steer_a_terminal_and_secrets_are_masked(run, memory):
    memory.add("kayak [bold]x[/nope] :smile: \x1b[2J\x9b\x07 \ud83d password = hunter2hunter2")

    for command in [("show", "messages"), ("search", "kayak"), ("recall", "kayak", "-c", "b")]:
        for form in [(), ("--json",)]:
            shown = run(*command, *form).out
            assert "[bold]x[/nope] :smile:" in shown
            assert not any(part in shown for part in ("\x1b", "\x9b", "\x07", "hunter2"))


@pytest.mark.parametrize(
    ("arguments", "words", "code"),
    [
        (("show", "facts"), "Choose a --user. This store has 'ines', 'tomas'", 1),
        (("show", "facts", "-u", "inez"), "no user 'inez'", 1),
        (("show", "facts", "-u", "ines", "--tenant", "acme"), "--tenant 'default'", 1),
        (("forget", "nothing", "-u", "ines"), "no message, fact, chain or instruction", 1),
        (("search", "a", "-u", "ines", "--since", "soon"), "ISO text", 1),
        (("search", "a", "--embedder", "no.such:Thing"), "Cannot load the embedder", 1),
        (("erase", "-u", "inez", "--yes"), "no user 'inez'", 1),
        (("export", "athena.db"), "is a store", 1),
        (("report", "absent/page.html", "-u", "ines"), "Cannot write", 1),
        (("forget", "anything"), "--user", 2),
        (("erase",), "--user", 2),
        (("chat", "-u", "ines"), "--model", 2),
        (("recall", "a", "--budget", "0"), "--budget", 2),
        (("show",), "Missing argument", 2),
        (("dance",), "No such command", 2),
    ],
)
def test_an_error_is_one_line_with_a_true_exit_code(run, athena, filled, arguments, words, code):
    athena.memory("tomas").add("Hello")

    assert_refused(run(*arguments), words, code)


@pytest.mark.parametrize("password", ["opensesame", "a/b@opensesame"])
def test_a_password_in_a_url_is_never_echoed(run, password):
    url = f"mysql://ines:{password}@127.0.0.1/athena"

    for arguments in [("show", url), ("show", "users", url), ("show", "users", "--store", url)]:
        result = run(*arguments)
        assert result.code
        assert "opensesame" not in result.out + result.err


def test_a_file_that_is_no_store_is_left_alone(run, store):
    store.write_text("A shopping list, and a long one at that. " * 9)

    assert_refused(run("show", "users"), "not an Athena store")
    assert store.read_text().startswith("A shopping list")


def test_forget_says_what_went(run, filled):
    [fact] = [fact for fact in run("show", "facts", "--json").json if "walnuts" in fact["text"]]

    assert run("forget", fact["id"], "-u", "ines").out == "Forgot 2 messages, 1 chain, 1 fact.\n"
    assert not any("walnuts" in message.text for message in filled.messages())


@pytest.mark.parametrize(("typed", "code"), [("", 1), ("\n", 1), ("n\n", 1), ("y\n", 0)])
def test_erase_asks_first(run, athena, filled, typed, code):
    result = run("erase", "-u", "ines", typed=typed)

    assert "6 messages" in result.err
    assert (result.code, len(athena.users())) == (code, code)


def test_import_says_what_it_took_and_skipped_and_a_request_can_be_pinned(run, tmp_path):
    request = "From now on, answer in French."
    file = write(tmp_path / "conversations.json", [chatgpt("a", request, "Oui.", "")])

    shown = run("import", file, "-u", "ines").out

    assert "Added 2 messages from 1 conversation (chatgpt)." in shown
    assert "1  messages with no text" in shown
    assert f"- {request}" in shown
    assert run("import", file, "-u", "ines", "--json").json["known"] == 2
    assert run("show", "instructions", "--json").json == []
    assert run("instruct", request, "-u", "ines").code == 0
    assert request in run("show", "instructions").out


def test_a_slip_in_an_import_leaves_no_store(run, store, tmp_path):
    assert_refused(run("import", "absent.zip", "-u", "ines"), "Cannot read absent.zip")
    assert_refused(run("import", write(tmp_path / "a.json", [chatgpt("a", "Hi")])), "--user")
    assert not store.exists()


def test_everyone_moves_to_another_store(run, athena, filled):
    athena.memory("tomas", tenant="acme").add("Hello")

    assert run("export", "all.jsonl").out == "Wrote 7 messages to all.jsonl.\n"
    assert run("import", "all.jsonl", "--store", "new.db").code == 0
    assert run("show", "users", "-s", "new.db").out == run("show", "users").out


def test_the_report_is_for_its_owner_alone(run, filled, tmp_path):
    run("report", page := tmp_path / "page.html")

    assert KAYAK in page.read_text("utf-8")
    assert stat.S_IMODE(page.stat().st_mode) == 0o600


def test_consolidate_closes_idle_chains(run, memory):
    memory.add(KAYAK)

    assert run("consolidate", "--json").json["chains_closed"] == 1
