import json
import subprocess

import pytest

from tests.cli.conftest import run  # noqa: F401


@pytest.fixture
def repository(tmp_path):
    """Makes a git repository with one commit."""

    def repository(name):
        folder = tmp_path / name
        subprocess.run(["git", "init", "-q", folder], check=True)
        author = "-c", "user.name=Ines", "-c", "user.email=ines@example.com"
        commit = "commit", "-q", "--allow-empty", "--no-gpg-sign", "-m", "Start"
        subprocess.run(["git", "-C", folder, *author, *commit], check=True)
        return folder

    return repository


@pytest.fixture
def hook(run, tmp_path):  # noqa: F811
    """Sends `athena hook` an event, and returns the context that it gives."""

    def hook(event, *options, session="one", cwd=tmp_path):
        event = {"session_id": session, "cwd": str(cwd), **event}
        result = run("hook", "-u", "ines", *options, typed=json.dumps(event))
        assert (result.code, result.err) == (0, "")
        if not result.out:
            return ""
        assert result.json["hookSpecificOutput"]["hookEventName"] == "UserPromptSubmit"
        return result.json["hookSpecificOutput"]["additionalContext"]

    return hook
