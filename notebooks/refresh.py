"""Run the notebooks and save their outputs, and draw the README's picture from the demo."""

from pathlib import Path
from tempfile import TemporaryDirectory

import nbformat
from nbclient import NotebookClient

from athena_core import views
from athena_core.cli.demo import Story

HERE = Path(__file__).parent
NOTEBOOKS = sorted(HERE.glob("*.ipynb"))
PICTURE = HERE.parent / "docs" / "athena.svg"
PICTURED_DAYS = ("day 1", "day 2", "day 3", "day 6")


def run(path: Path) -> nbformat.NotebookNode:
    """Return the notebook as run in an empty folder, with no trace of this machine."""
    notebook = nbformat.read(path, as_version=4)
    with TemporaryDirectory() as folder:
        NotebookClient(notebook, record_timing=False, coalesce_streams=True).execute(cwd=folder)
    notebook.metadata.language_info = {"name": "python"}
    for output in (output for cell in notebook.cells for output in cell.get("outputs", ())):
        if len(output.get("data", ())) > 1:
            del output.data["text/plain"]  # Long, and never shown beside a table or a picture.
    return notebook


def picture() -> str:
    """Return the heat of the last topic of some of the demo's days."""
    with TemporaryDirectory() as folder:
        story = Story(Path(folder))
        list(story.turns())
        with story.memory(story.last_day) as memory:
            by_day = {chain.conversation: chain for chain in memory.chains()}
            return views.heat_picture(memory, [by_day[day] for day in PICTURED_DAYS]).svg


if __name__ == "__main__":
    PICTURE.write_text(picture() + "\n", "utf-8")
    for path in NOTEBOOKS:
        nbformat.write(run(path), path)
