import subprocess
import sys
from pathlib import Path
from textwrap import dedent

ROOT = Path(__file__).parents[2]
PRELUDE = """
import sys
from athena_core import *
from tests.support.embedders import BagOfWords
from tests.support.patterns import Patterns
store = sys.argv[1]
"""


def start(program, store, *arguments):
    """Start a Python program that has Athena's names, `BagOfWords`, `Patterns` and `store`."""
    command = [sys.executable, "-c", PRELUDE + dedent(program), store, *map(str, arguments)]
    return subprocess.Popen(command, cwd=ROOT, stdout=subprocess.PIPE, text=True)


def finish(process):
    try:
        output, _ = process.communicate(timeout=240)
    finally:
        process.kill()
    assert process.returncode == 0
    return output


def run(program, store, *arguments):
    return finish(start(program, store, *arguments))
