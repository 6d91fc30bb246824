import os
import shutil
from datetime import timedelta

import pytest
from playwright.sync_api import expect, sync_playwright

from athena_core import Athena, views
from athena_core.views import pages
from tests.support.chats import user
from tests.support.embedders import BagOfWords
from tests.views.reading import HOSTILE

QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-sync"]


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
    page, path, trouble = browser.new_page(offline=True), tmp_path / "report.html", []
    page.on("request", lambda request: request.url == path.as_uri() or trouble.append(request.url))
    for event in ("console", "pageerror", "dialog"):
        page.on(event, lambda what: trouble.append(what))

    def visit(html):
        path.write_text(html, "utf-8")
        page.goto(path.as_uri())
        return page

    yield visit
    page.close()
    assert trouble == []


def rows(page, section):
    return page.locator(f"#{section} tbody tr:not([hidden])")


def test_the_filter_narrows_every_table(visit, lived):
    page = visit(views.report(lived))
    box = page.get_by_label("Filter")

    box.fill("TÁRTU ada")
    expect(rows(page, "messages")).to_contain_text(["My sister Ada lives in Tartu."])
    expect(rows(page, "messages")).to_have_count(1)
    expect(rows(page, "chains")).to_have_count(1)
    expect(page.locator("#instructions")).to_be_hidden()

    box.fill("zebra")
    expect(page.get_by_text("Nothing on this page matches")).to_be_visible()

    box.fill("")
    expect(rows(page, "messages")).to_have_count(10)
    for title in ("Heat over time", "The long-term graph", "Similarity between turns"):
        expect(page.get_by_role("img", name=title)).to_be_visible()


def test_sources_lead_to_their_messages(visit, lived):
    page = visit(views.report(lived))

    rows(page, "chains").filter(has_text="Tartu").get_by_role("button").click()
    expect(rows(page, "messages")).to_have_count(1)
    expect(rows(page, "messages")).to_contain_text(["Tartu"])

    page.get_by_role("button", name="Back to all messages").click()
    expect(rows(page, "messages")).to_have_count(10)


def test_stored_markup_is_shown_and_not_run(visit, athena):
    memory = athena.memory(HOSTILE, conversation=HOSTILE)
    memory.add([user(HOSTILE, id=HOSTILE), *[user(HOSTILE)] * 6])

    page = visit(views.report(memory))

    expect(rows(page, "messages").first).to_contain_text(HOSTILE)
    expect(page.locator("img")).to_have_count(0)
    assert HOSTILE in page.title()


def test_the_policy_lets_no_other_script_run(browser, memory):
    page = browser.new_page(offline=True)

    page.set_content(views.report(memory).replace("<main>", "<script>window.ran=1</script><main>"))

    assert page.evaluate("window.ran") is None


def test_any_of_ten_thousand_messages_is_found_while_few_are_laid_out(visit, clock):
    with Athena(":memory:", embedder=BagOfWords(), clock=clock) as athena:
        memory = athena.memory("ines")
        times = [clock.now - timedelta(hours=100 - n // 100) for n in range(10_000)]
        memory.add([user(f"Parcel p{n}x", at=at) for n, at in enumerate(times)])
        page = visit(views.report(memory))

    expect(rows(page, "messages")).to_have_count(25)
    page.locator("#messages .more").click()
    expect(page.locator("#messages output")).to_have_text("Showing 100 of 10,000")
    page.locator("nav input").fill("p9876x")
    expect(rows(page, "messages")).to_have_count(1)


def test_a_report_that_cannot_hold_everything_says_so(lived, monkeypatch):
    monkeypatch.setattr(pages, "PAGE", pages.PAGE._replace(rows=4))
    lived.forget(lived.messages(conversation="later")[0].id)

    html = views.report(lived)

    assert "The last 4 of 9." in html
    assert "Tartu" not in html


@pytest.mark.parametrize(("scheme", "is_dark"), [("light", False), ("dark", True)])
def test_the_report_follows_the_theme_and_fits_a_phone(visit, lived, scheme, is_dark):
    page = visit(views.report(lived))
    page.emulate_media(color_scheme=scheme)
    page.set_viewport_size({"width": 390, "height": 800})

    def red(selector, name):
        colour = page.locator(selector).first.evaluate(f"e => getComputedStyle(e).{name}")
        return int(colour.removeprefix("rgb(").split(",")[0])

    assert (red("section", "backgroundColor") < 64) is is_dark
    assert (red("svg text", "color") > 192) is is_dark
    assert page.evaluate("document.documentElement.scrollWidth") <= 390
