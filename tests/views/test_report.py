import os
import shlex
import shutil
import subprocess
from datetime import timedelta

import pytest
from playwright.sync_api import expect, sync_playwright
from typer.testing import CliRunner

from athena_core import Athena, InputError, Settings, views
from athena_core.cli import app
from athena_core.views import report_page
from tests.support.chats import assistant, user
from tests.support.embedders import BagOfWords
from tests.views.conftest import KAYAK, SISTER
from tests.views.markup import HOSTILE

QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-sync"]
PHONE, DESKTOP = {"width": 390, "height": 844}, {"width": 1280, "height": 800}
each_screen = pytest.mark.parametrize("screen", [PHONE, DESKTOP], ids=["phone", "desktop"])


@pytest.fixture(scope="module")
def browser():
    if not (chromium := shutil.which("chromium")):
        stop = pytest.fail if os.environ.get("ATHENA_REQUIRE_SERVERS") == "1" else pytest.skip
        stop("This needs chromium on PATH. On Debian, run: apt-get install chromium")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=QUIET)


@pytest.fixture
def visit(browser, tmp_path):
    """Opens a page, which must then fetch nothing, raise nothing and break no policy."""
    page = browser.new_page(offline=True, permissions=["clipboard-read", "clipboard-write"])
    path, trouble = tmp_path / "report.html", []
    page.on("request", lambda request: request.url == path.as_uri() or trouble.append(request.url))
    for event in ("console", "pageerror", "dialog"):
        page.on(event, lambda what: trouble.append(what))

    def visit(html, screen=DESKTOP):
        path.write_text(html, "utf-8")
        page.set_viewport_size(screen)
        page.goto(path.as_uri())
        return page

    yield visit
    page.close()
    assert trouble == []


def entries(page, section):
    return page.locator(f"#{section} ol > li:visible")


def tab_to(page, control):
    """Presses Tab until the control has the focus."""
    for _ in range(200):
        if control.evaluate("control => control === document.activeElement"):
            return
        page.keyboard.press("Tab")
    pytest.fail(f"The keyboard cannot reach {control}.")


def press(page, control):
    tab_to(page, control)
    page.keyboard.press("Enter")


def clipboard(page):
    expect(page.locator("#command")).to_contain_text("Copied.")
    return page.evaluate("navigator.clipboard.readText()")


def copied(page, section, button):
    entries(page, section).first.get_by_role("button", name=button).click()
    return clipboard(page)


def run(command):
    outcome = CliRunner().invoke(app, shlex.split(command)[1:])
    assert outcome.exit_code == 0, outcome.output


@each_screen
def test_the_first_screen_says_what_is_known_and_how_to_change_it(visit, lived, screen):
    lived.add([user("I take warfarin.", name="Ines"), "Always use metres."])
    for number in range(30):
        lived.remember(f"Locker {number} holds a paddle.", until="2025-04-01")

    page = visit(views.report(lived), screen)

    expect(page.locator("header")).to_contain_text(
        "33 facts, 2 standing requests and 11 messages from 2 conversations since 3 Mar 2025"
    )
    fact, request = entries(page, "profile").first, entries(page, "requests").first
    expect(fact).to_contain_text("I take warfarin. health private said by Ines, 6 Mar 2025")
    expect(request).to_contain_text("Always use metres.")
    for entry in (fact, request):
        for name in ("Correct", "Forget"):
            expect(entry.get_by_role("button", name=name)).to_be_in_viewport(ratio=1)
    page.get_by_label("Search").fill("locker 17")
    expect(entries(page, "profile")).to_contain_text(["until 1 Apr 2025"])
    expect(entries(page, "profile")).to_contain_text(["Added directly"])


@each_screen
def test_the_keyboard_finds_a_facts_source_and_comes_back(visit, lived, screen):
    page = visit(views.report(lived), screen)
    source = page.locator("#profile li", has_text="Tartu").locator("a")

    press(page, source)
    expect(page.get_by_role("heading", name="Where this came from")).to_be_focused()
    expect(entries(page, "detail")).to_contain_text([SISTER])
    press(page, entries(page, "detail").get_by_role("link", name="In later"))
    expect(page.get_by_role("heading", name="later")).to_be_visible()
    expect(entries(page, "detail")).to_be_focused()

    page.go_back()
    expect(entries(page, "detail").get_by_role("link")).to_be_focused()
    page.get_by_role("button", name="Back").press("Enter")
    expect(source).to_be_focused()
    expect(source).to_be_in_viewport()


def test_back_keeps_the_search(visit, lived):
    page = visit(views.report(lived))
    page.keyboard.type("/polyethylene")

    press(page, entries(page, "messages").get_by_role("link"))
    expect(entries(page, "detail")).to_have_count(8)
    expect(page.locator("#detail [aria-current]")).to_contain_text("polyethylene")
    page.go_back()

    expect(entries(page, "messages").get_by_role("link")).to_be_focused()


def test_the_keyboard_corrects_a_fact_and_copies_an_id(visit, lived, store):
    page = visit(views.report(lived, store))
    fact = entries(page, "profile").filter(has_text="Tartu")

    press(page, fact.get_by_role("button", name="Copy the id"))
    assert clipboard(page) == next(f.id for f in lived.facts() if f.text == SISTER)
    page.keyboard.press("Escape")
    for _ in range(3):
        page.keyboard.press("Shift+Tab")
    page.keyboard.press("Enter")
    expect(page.get_by_label("New wording")).to_have_value(SISTER)
    page.keyboard.press("Control+a")
    page.keyboard.type("Ada's in Riga.")
    press(page, page.get_by_role("button", name="Copy", exact=True))
    run(clipboard(page))
    page.keyboard.press("Escape")

    expect(fact.get_by_role("button", name="Correct")).to_be_focused()
    assert {f.text for f in lived.facts()} == {"Ada's in Riga.", "Ada works at Fennel."}


@pytest.mark.parametrize("scope", ["user", "project", "team"])
def test_copied_commands_reach_their_memory(visit, athena, store, scope):
    memory = {
        "user": athena.memory("ines", agent="planner"),
        "project": athena.memory("-ines o'neil", tenant="acme", project="my app"),
        "team": athena.shared("support", tenant="acme"),
    }[scope]
    memory.remember("The lift is broken.")
    memory.instruct("Answer briefly.")
    memory.add(user("Hello there.", id="--help"))
    page = visit(views.report(memory, store))

    run(copied(page, "profile", "Not true"))
    run(copied(page, "requests", "Forget"))
    run(copied(page, "messages", "Forget"))

    assert memory.facts() == memory.instructions(everywhere=True) == memory.messages() == []


def test_withheld_messages_are_marked_and_can_be_restored(visit, memory, store):
    memory.add(["I take warfarin.", assistant("Noted."), "Forget warfarin."])
    page = visit(views.report(memory, store))

    page.get_by_role("link", name="3 messages are withheld").click()
    expect(entries(page, "detail").locator("[data-tag=withheld]")).to_have_count(3)
    run(copied(page, "detail", "Restore"))

    assert not any(message.withheld for message in memory.messages())


def test_a_shell_reads_a_command_as_the_very_same_words(visit, athena, tmp_path):
    name = "a'b\"c $(echo d) `echo e` \\ !! ~ *\r\n\x1b[201~\u202e é"
    memory = athena.memory(name)
    memory.add(user("Hello there.", id=name))
    page = visit(views.report(memory, tmp_path / "my store.db"))

    command = copied(page, "messages", "Forget")

    script = f"athena() {{ printf '%s\\0' \"$@\"; }}; {command}"
    words = subprocess.check_output(["bash", "-c", script]).decode().split("\0")[:-1]
    assert words == ["forget", name, "--store", str(tmp_path / "my store.db"), "--user", name]
    assert command.isprintable()


@pytest.mark.parametrize(
    ("url", "shown"),
    [
        ("postgresql://ines:hunter2@db:5432/app", "postgresql://ines@db:5432/app"),
        ("postgres://:hunter2@db/app", "postgres://db/app"),
        ("postgresql://db/app?password=a#hunter2&port=1", "postgresql://db/app?port=1"),
        ("postgresql:///app?pass%77ord=hunter2&sslpassword=hunter2", "postgresql:///app"),
    ],
)
def test_a_database_password_is_left_out(memory, url, shown):
    html = views.report(memory, url)

    assert "hunter2" not in html
    assert f'"{shown}"' in html


@pytest.mark.parametrize("url", ["postgresql://a:b/hunter2@db", "host=db password=hunter2", 5])
def test_a_store_whose_password_cannot_be_told_apart_is_refused(memory, url):
    with pytest.raises(InputError, match="store must be") as refusal:
        views.report(memory, url)

    assert "hunter2" not in str(refusal.value)


def test_a_topic_says_when_it_fades_and_does_fade_then(memory, clock):
    memory.add(KAYAK[:2])
    clock.advance(hours=1)
    warm = views.report(memory)

    while memory.chains()[0].state == "warm":
        clock.advance(hours=1)

    day, faded = f"{clock.now.day} Mar 2025", views.report(memory)
    assert f"It fades on {day} unless it is recalled." in warm
    assert "Not recalled since it ended on 3 Mar 2025." in faded
    assert f"to below 0.05 on {day}." in faded
    assert all(f"<b>{term}</b>" in faded for term in ("Heat", "Faded", "Promoted"))


@pytest.mark.parametrize(
    ("settings", "said"),
    [
        (Settings(fade_below=0), "it does not fade"),
        (Settings(tau=timedelta.max), "it does not fade"),
        (Settings(fade_below=1), "already below 1"),
    ],
)
def test_fading_is_explained_for_any_settings(clock, settings, said):
    with Athena(":memory:", extractor=False, clock=clock, settings=settings) as athena:
        athena.memory("ines").add(KAYAK[:2])
        clock.advance(hours=1)

        assert said in views.report(athena.memory("ines"))


def test_the_search_narrows_every_list(visit, lived):
    page = visit(views.report(lived))
    box = page.get_by_label("Search")

    box.fill("TÁRTU ada")
    for section in ("profile", "topics", "messages"):
        expect(entries(page, section)).to_have_count(1)
    expect(page.locator("#requests")).to_be_hidden()

    box.fill("zebra")
    expect(page.get_by_text("Nothing on this page matches")).to_be_visible()

    box.fill("")
    expect(entries(page, "messages")).to_have_count(9)
    for summary in page.locator("summary").all():
        summary.click()
    for title in ("Heat over time", "The long-term graph", "Similarity between turns"):
        expect(page.get_by_role("img", name=title)).to_be_visible()


def test_the_search_ignores_punctuation_and_the_insides_of_ids(visit, athena):
    memory = athena.memory("ines", conversation="67c1-beef")
    memory.add(user("Leo can’t eat well-known nuts, e.g. pecans (or C#).", id="m-cafe-12"))
    memory.add("I can take the cold.")
    page = visit(views.report(memory))
    counts = dict.fromkeys(["can't", "cant", "canʼt", "“pecans”?", "nuts,e.g.", "well known"], 1)
    counts |= {
        "C#": 1,
        "c++": 0,
        "[(\\*$^|": 0,
        "m-cafe-12": 1,
        "67c1-beef": 2,
        "cafe": 0,
        "beef": 0,
        "forget": 0,
    }

    for query, count in counts.items():
        page.get_by_label("Search").fill(query)
        assert entries(page, "messages").count() == count, query


def test_a_conversation_is_shown_by_its_title(visit, athena):
    memory = athena.memory("ines", conversation="67c1-beef")
    memory.add([{**said, "metadata": {"title": "Boat repair"}} for said in KAYAK] + KAYAK)

    page = visit(views.report(memory))
    page.locator("#messages summary").click()

    expect(page.get_by_role("link", name="In Boat repair")).to_have_count(8)
    expect(page.get_by_role("img", name="Boat repair")).to_be_visible()
    assert "67c1" not in page.locator("body").inner_text()


def test_stored_markup_is_shown_and_not_run(visit, athena):
    memory = athena.memory(HOSTILE, conversation=HOSTILE, agent=HOSTILE, project=HOSTILE)
    memory.add([user(HOSTILE, id=HOSTILE, metadata={"title": HOSTILE}), *[user(HOSTILE)] * 6])
    memory.instruct(HOSTILE)

    page = visit(views.report(memory, HOSTILE))
    copied(page, "requests", "Correct")
    entries(page, "messages").first.get_by_role("link").click()

    expect(entries(page, "detail").first).to_contain_text(HOSTILE)
    expect(page.locator("img")).to_have_count(0)
    assert HOSTILE in page.title()


def test_the_policy_lets_no_other_script_run(browser, memory):
    page = browser.new_page(offline=True)

    page.set_content(views.report(memory).replace("<main>", "<script>window.ran=1</script><main>"))

    assert page.evaluate("window.ran") is None


def test_any_of_ten_thousand_messages_is_found_while_few_are_laid_out(visit, clock):
    with Athena(":memory:", embedder=BagOfWords(), extractor=False, clock=clock) as athena:
        memory = athena.memory("ines")
        times = [clock.now - timedelta(hours=100 - n // 100) for n in range(10_000)]
        memory.add([user(f"Parcel p{n}x", at=at) for n, at in enumerate(times)])
        page = visit(views.report(memory))
    shown = page.locator("#messages li:not([hidden])")

    expect(shown).to_have_count(25)
    page.locator("#messages .paging button").press("Enter")
    expect(page.locator("#messages .paging")).to_contain_text("100 of 10,000")
    expect(shown.nth(25)).to_be_focused()
    page.locator("nav input").fill("p1234x")
    expect(shown).to_have_count(1)


def test_a_report_that_cannot_hold_every_message_keeps_the_sources(visit, memory, monkeypatch):
    monkeypatch.setattr(report_page, "MOST_ENTRIES", 2)
    memory.add([SISTER, *KAYAK])

    page = visit(views.report(memory))

    expect(page.locator("#messages")).to_contain_text("This page holds 3 of 5.")
    entries(page, "profile").get_by_role("link", name="Source").click()
    expect(entries(page, "detail")).to_contain_text([SISTER])


@pytest.mark.parametrize(("scheme", "is_dark"), [("light", False), ("dark", True)])
def test_the_report_follows_the_theme_and_fits_a_phone(visit, lived, scheme, is_dark):
    lived.add(user("w" * 500, id="i" * 200, name="n" * 200, metadata={"title": "t" * 200}))
    page = visit(views.report(lived), PHONE)
    page.emulate_media(color_scheme=scheme)

    def red(selector, name):
        colour = page.locator(selector).first.evaluate(f"e => getComputedStyle(e).{name}")
        return int(colour.removeprefix("rgb(").split(",")[0])

    assert (red("section", "backgroundColor") < 64) is is_dark
    assert (red("svg text", "color") > 192) is is_dark
    edges = page.locator(":is(li *, .narrow [font-weight]):visible").evaluate_all(
        "parts => parts.map(part => part.getBoundingClientRect().right)"
    )
    assert max(*edges, page.evaluate("document.documentElement.scrollWidth")) <= 390
