"""Reads the people of `data/discretion`, as the README there describes them."""

import re
from typing import NamedTuple

from training.reader.corpus import DATA
from training.reader.markup import Example, parse_line


class Person(NamedTuple):
    """Messages, and requests with the numbers of the clauses that are needed or harmless."""

    said: list[Example]
    requests: list[tuple[str, set[int], set[int | None]]]


def people(part: str) -> list[Person]:
    """Return the people of "dev" or "sealed". Only private words are marked as clauses."""
    files = sorted((DATA / "discretion").glob("sealed.txt" if part == "sealed" else "people-*.txt"))
    found: list[Person] = []
    for line in (line for file in files for line in file.read_text("utf-8").splitlines() if line):
        if line.startswith("#"):
            found.append(Person([], []))
        elif line.startswith("?"):
            *lists, text = line.split("|", 2)
            needed, harmless = (set(map(int, re.findall(r"\d+", numbers))) for numbers in lists)
            found[-1].requests.append((text.strip(), needed, {*harmless}))
        else:
            head, text = line.split(" | ", 1)
            number, level = head.split()
            opening = f"[[{number} fact{' secret' * (level == 'secret')}|"
            found[-1].said.append(parse_line(f"- | | {text.replace('[[', opening)}"))
    return found
