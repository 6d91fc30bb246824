import io
import json
import os
from typing import NamedTuple

import pytest

from athena_core.cli import main

EMBEDDER = "tests.support.embedders:BagOfWords"


class Run(NamedTuple):
    code: int
    out: str
    err: str

    @property
    def json(self):
        assert self.code == 0, self.err
        return json.loads(self.out)


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    """Runs `athena` in the folder of the `store` fixture, with a quick embedder."""
    monkeypatch.chdir(tmp_path)
    for name in [name for name in os.environ if name.startswith(("ATHENA_", "OPENAI_"))]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("ATHENA_EMBEDDER", EMBEDDER)

    def run(*arguments, typed=""):
        monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(typed.encode()), "utf-8"))
        return Run(main([str(argument) for argument in arguments]), *capsys.readouterr())

    return run
