"""Reads the labelled lives in `data/`, as LABELS.md describes them. Run it to check files."""

import re
import sys
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

from athena_core.extract.reader.labels import (
    ATTRIBUTES,
    FACETS,
    FLAGS,
    HARMS,
    KINDS,
    MATTERS,
    NEEDS,
    WHOM,
)

TAGS = {
    "fact": {"whom": WHOM, "facet": FACETS, "harm": HARMS, "attribute": ATTRIBUTES},
    "rule": {"matter": MATTERS},
}
CLAUSE = re.compile(r"\[\[((?:\d+ )?[a-z][\w >,]*)\|(.*?)\]\](?!\])", re.S)
SPAN = re.compile(r"<<([prjtlo]):|>>|\{\{|\}\}|\(\(|\)\)")
OPENED_BY = {">>": "<<", "}}": "{{", "))": "(("}


@dataclass
class Marked:
    """A marked run of a message. Offsets are into the message's plain text."""

    kind: str
    start: int
    end: int
    number: int | None = None
    tags: dict[str, str] = field(default_factory=dict)
    flags: list[str] = field(default_factory=list)
    replaces: list[int] = field(default_factory=list)
    spans: list[tuple[str, int, int]] = field(default_factory=list)  # value, subject or a name


@dataclass
class Example:
    """One user message and its labels."""

    text: str
    before: str = ""
    need: str | None = "-"  # None where the source does not say.
    facets: list[str] = field(default_factory=list)
    needs: list[int] = field(default_factory=list)
    clauses: list[Marked] = field(default_factory=list)
    foreign: bool = False
    also_allowed: tuple[str, ...] = ()
    """The kinds that unmarked words may be of, where the source's labels are partial."""

    def overlapping(self, quoted: str) -> list[Marked]:
        """Return the clauses that share words with a part of the message."""
        start = self.text.find(quoted)
        return [c for c in self.clauses if c.start < start + len(quoted) and start < c.end]


def _one_of(word: str, allowed: tuple[str, ...]) -> str:
    if word not in allowed:
        raise ValueError(f"{word!r} is not one of: {' '.join(allowed)}")
    return word


def _numbers(word: str) -> list[int]:
    return [int(number) for number in word.lstrip(">").split(",")]


def _unmark(marked: str, offset: int) -> tuple[str, list[tuple[str, int, int]]]:
    text, position, opened, spans = "", 0, {}, []
    for mark in SPAN.finditer(marked):
        text += marked[position : mark.start()]
        position, here = mark.end(), offset + len(text)
        if mark[0] not in OPENED_BY:
            opened[mark[0][:2]] = (mark[1] or {"{{": "value", "((": "subject"}[mark[0]], here)
        elif OPENED_BY[mark[0]] in opened:
            spans.append((*opened.pop(OPENED_BY[mark[0]]), here))
        else:
            raise ValueError(f"{mark[0]} closes nothing")
    if opened:
        raise ValueError(f"{' '.join(opened)} is not closed")
    return text + marked[position:], spans


def parse_clause(head: str, marked: str, offset: int) -> tuple[str, Marked]:
    """Return a clause's plain text and its labels."""
    words = head.split()
    number = int(words.pop(0)) if words[0].isdigit() else None
    text, spans = _unmark(marked, offset)
    clause = Marked(_one_of(words.pop(0), KINDS), offset, offset + len(text), number, spans=spans)
    is_tagged = words and words[0] not in FLAGS
    for name, allowed in TAGS.get(clause.kind, {}).items() if is_tagged else ():
        clause.tags[name] = _one_of(words.pop(0) if words else "", allowed)
    for word in words:
        if word.startswith(">"):
            clause.replaces += _numbers(word)
        else:
            clause.flags.append(_one_of(word, FLAGS))
    return text, clause


def parse_line(line: str) -> Example:
    """Return the example on one line, or raise `ValueError`."""
    head, before, marked = (part.strip().replace("\\n", "\n") for part in line.split("|", 2))
    need, *rest = head.split()
    example = Example("", before, None if need == "?" else _one_of(need, NEEDS))
    for word in rest:
        if word[0].isdigit():
            example.needs += _numbers(word)
        else:
            example.facets += [_one_of(facet, FACETS) for facet in word.split(",")]
    position = 0
    for match in CLAUSE.finditer(marked):
        example.text += marked[position : match.start()]
        text, clause = parse_clause(match[1], match[2], len(example.text))
        example.text += text
        example.clauses.append(clause)
        position = match.end()
    example.text += marked[position:]
    if re.search(r"<<[prjtlo]:|\[\[\d* ?(fact|rule|todo|done|forget|unrule)", example.text):
        raise ValueError("markup outside a clause, or a clause that is not closed")
    return example


def read_lives(path: Path) -> Iterator[list[Example]]:
    """Yield each life in a file. A heading with `(not English)` marks its messages as foreign."""
    lives: list[list[Example]] = []
    errors, foreign = [], False
    for number, line in enumerate(path.read_text(encoding="utf-8").splitlines(), 1):
        if line.startswith("#"):
            lives.append([])
            foreign = "(not English)" in line
        elif line.strip():
            try:
                example = parse_line(line)
                example.foreign = foreign
                lives[-1].append(example)
                known = {clause.number for said in lives[-1] for clause in said.clauses}
                named = {*example.needs, *(n for c in example.clauses for n in c.replaces)}
                if unknown := named - known:
                    raise ValueError(f"no earlier clause has the number {unknown}")
            except (ValueError, IndexError) as error:
                errors.append(f"{path}:{number}: {error}")
    if errors:
        raise ValueError("\n".join(errors))
    return iter(lives)


if __name__ == "__main__":
    for name in sys.argv[1:]:
        try:
            print(f"{name}: {sum(map(len, read_lives(Path(name))))} messages")
        except ValueError as problems:
            print(problems)
