import re
from xml.etree import ElementTree

import nbformat
import pytest

from notebooks import refresh

PLATE = "Don't open with the plate"
# What each notebook's prose says that the model is sent, and how many pictures it has.
PROMISES = {
    "1-tour": ([PLATE, "latex"], 3),
    "2-forgetting-curve": ([], 2),
    "3-langchain-agent": (["- From now on, give me prices in euros.", "Ada lives in Tartu"], 0),
    "4-llamaindex-engine": (["- Always give times in the 24-hour format.", "I moved"], 0),
}
each_notebook = pytest.mark.parametrize("path", refresh.NOTEBOOKS, ids=lambda path: path.stem)


def check(notebook, name):
    outputs = [output for cell in notebook.cells for output in cell.get("outputs", ())]
    printed = "".join(output.get("text", "") for output in outputs)
    contexts = "".join(re.findall(r"(?s)<memory>.*?</memory>", printed))
    kinds = [kind for output in outputs for kind in output.get("data", ())]
    recalled, pictures = PROMISES[name]

    assert [output.text for output in outputs if output.get("name") == "stderr"] == []
    assert [text for text in recalled if text not in contexts] == []
    assert sum(kind.startswith("image/") for kind in kinds) == pictures
    # A code host strips SVG from inside HTML.
    assert not any("<svg" in output.get("data", {}).get("text/html", "") for output in outputs)


@each_notebook
def test_a_notebook_runs_without_a_key_and_shows_what_it_promises(path, monkeypatch):
    monkeypatch.delenv("OPENAI_API_KEY", raising=False)

    check(refresh.run(path), path.stem)


@each_notebook
def test_a_notebook_is_saved_with_its_outputs_and_is_small(path):
    check(nbformat.read(path, as_version=4), path.stem)

    assert path.stat().st_size < 200_000
    assert "site-packages" not in path.read_text("utf-8")


def test_the_readme_picture_is_drawn_from_the_demo():
    lines = ElementTree.fromstring(refresh.picture()).findall(".//{*}polyline")

    assert len(lines) == len(refresh.PICTURED_DAYS)
    assert refresh.PICTURE.stat().st_size < 150_000
