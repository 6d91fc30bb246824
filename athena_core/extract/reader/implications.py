"""Restates a clause in the forms that the predicates know, as implications.toml lays down."""

from collections.abc import Iterator

from athena_core.extract.reader.clauses import Clause, Word, read_words, unpunctuated
from athena_core.extract.reader.rules import Pattern, rules


def implications(clause: Clause) -> Iterator[list[Clause]]:
    """Yield what the clause implies, by each entry that it fits."""
    table = rules()
    cued = {entry for key in clause.keys for entry in table.implied_by.get(key, ())}
    for pattern, implied in map(table.implications.__getitem__, sorted(cued)):
        if (spans := _fit(pattern, clause.keys, 0)) is not None:
            parts = {name: [*map(unpunctuated, clause.words[span])] for name, span in spans.items()}
            yield [clause.of(_filled(text, parts)) for text in implied]


def _fit(pattern: Pattern, keys: list[str], at: int) -> dict[str, slice] | None:
    """Return the words that each letter of the pattern stands for."""
    if not pattern or at == len(keys):
        return None if pattern or at < len(keys) else {}
    token, rest = pattern[0], pattern[1:]
    if not isinstance(token, str):
        length = token.at(keys, at)
        return _fit(rest, keys, at + length) if length else None
    if token == "I" and keys[at] not in ("i", "we"):
        return None
    for end in range(at + 1, len(keys) + 1):
        if (spans := _fit(rest, keys, end)) is not None:
            return {token: slice(at, end), **spans}
        if token == "I" and end < len(keys) and keys[end] not in rules().auxiliaries:
            break
    return None


def _filled(text: str, parts: dict[str, list[Word]]) -> list[Word]:
    if "I" in parts:
        parts = {**parts, "I": read_words(parts["I"][0].bare)}
    return [word for token in text.split() for word in parts.get(token) or read_words(token)]
