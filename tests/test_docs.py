"""Every Python example in the manual runs, and every link leads somewhere."""

import re
from pathlib import Path

import pytest

import athena_core
from athena_core import Athena, Memory, Settings
from tests.support.scripted import ScriptedChatModel, ScriptedLLM

ROOT = Path(__file__).parents[1]
PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")])
EXAMPLES = {
    page: blocks
    for page in PAGES
    if (blocks := re.findall(r"^```python\n(.*?)^```", page.read_text(), re.DOTALL | re.MULTILINE))
}


@pytest.mark.parametrize("page", EXAMPLES, ids=lambda page: page.name)
def test_a_pages_examples_run_in_order(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = {"__name__": "example", "model": ScriptedChatModel(), "llm": ScriptedLLM()}
    try:
        for example in EXAMPLES[page]:
            exec(compile(example, page.name, "exec"), names)
    finally:
        for athena in [value for value in names.values() if isinstance(value, Athena)]:
            athena.close()


def test_the_readmes_agent_and_engine_share_one_memory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = {"model": ScriptedChatModel(), "llm": ScriptedLLM()}
    for_langchain, for_llamaindex = EXAMPLES[ROOT / "README.md"][:2]

    for example in (for_langchain, for_llamaindex):
        assert 0 < example.count("# +") <= 5
        exec(example, names)
        names["athena"].close()

    assert "I moved to Porto." in names["llm"].prompts[-1]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_to_files(page):
    links = re.findall(r"\]\((?!https?:|#)([^)#]+)", page.read_text())

    assert [link for link in links if not (page.parent / link).exists()] == []


def test_the_reference_names_everything_public():
    reference = (ROOT / "docs/api.md").read_text() + (ROOT / "docs/settings.md").read_text()
    members = {name for kind in (Athena, Memory, Settings) for name in vars(kind)}
    plain = {n for n in members if not n.startswith("_") and not (n[0] == "a" and n[1:] in members)}

    assert [name for name in {*athena_core.__all__, *plain} if f"`{name}" not in reference] == []
