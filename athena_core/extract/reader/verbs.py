"""What a verb phrase may mean, and whether it is negated."""

from dataclasses import dataclass, replace

from athena_core.extract.reader.clauses import is_past
from athena_core.extract.reader.rules import Branch, Sense, rules

_CEASING = ("stopped", "quit", "gave", "given")


@dataclass(frozen=True, slots=True)
class Reading:
    """One meaning of a verb phrase. Its value starts at `end`."""

    sense: Sense
    end: int
    negated: bool = False
    former: bool = False
    """It once held: "used to"."""
    left: tuple[int, int] | None = None
    """Where the old value is, in "switched from ... to"."""


def readings(keys: list[str], start: int) -> list[Reading]:
    """Return the meanings of the verb phrase at `start`, those of the longest phrase first."""
    start, negated = _skip(keys, start)
    head = keys[start : start + 2]
    if not head:
        return []
    if head == ["used", "to"]:
        return [replace(r, former=True) for r in readings(keys, start + 2) if not r.negated]
    if head[0] in _CEASING and (ceased := _ceased(keys, start)):
        return [] if negated else ceased
    found = _walk(rules().verbs, keys, start, negated)
    if head[0] in ("have", "'s"):  # "have moved to" is "moved to".
        after, denied = _skip(keys, start + 1)
        verb = "".join(keys[after : after + 1])
        if verb == "be":
            found = _walk(rules().verbs, keys, after, negated or denied) + found
        elif (is_past(verb) or verb in ("come", "become")) and not denied and not negated:
            found = readings(keys, after) + found
    return found


def _skip(keys: list[str], at: int) -> tuple[int, bool]:
    """Pass adverbs and negators, and tell whether there was a negator."""
    grammar, negated = rules().grammar, False
    while at < len(keys):
        if keys[at] in grammar.adverbs:
            at += 1
        elif keys[at] in ("not", "never", "no") and (length := grammar.negators.at(keys, at)):
            at, negated = at + length, True
        else:
            break
    return at, negated


def _walk(branch: Branch, keys: list[str], at: int, negated: bool) -> list[Reading]:
    found: list[Reading] = []
    left = None
    while at < len(keys):
        key = "be" if keys[at] == "'s" else keys[at]
        if key == "from" and "to" in branch.following and "to" in keys[at + 2 : at + 6]:
            left = at + 1, keys.index("to", at + 2)
            at, key = left[1], "to"
        if key not in branch.following and (gap := branch.following.get("*")):
            ahead = (n for n in range(at + 1, min(at + 4, len(keys))) if keys[n] in gap.following)
            if resume := next(ahead, 0):
                branch, at, key = gap, resume, keys[resume]
        if key == "an" and key not in branch.following:
            key = "a"
        elif key == "a" and keys[at + 1 : at + 2] and keys[at + 1] in rules().grammar.adverbs:
            key = _article(branch, keys, at)
        if key in branch.following and (key != "not" or _goes_on(branch, keys, at)):
            branch, at = branch.following[key], at + 1
            end, denied = _skip(keys, at)
            found[:0] = [Reading(s, end, negated or denied, left=left) for s in branch.senses]
            continue
        end, denied = _skip(keys, at)
        if end == at:
            break
        at, negated = end, negated or denied
    return found


def _goes_on(branch: Branch, keys: list[str], at: int) -> bool:
    """Tell "not" as part of a phrase, as in "can not stand", from a plain negation."""
    return "".join(keys[_skip(keys, at)[0] :][:1]) in branch.following["not"].following


def _article(branch: Branch, keys: list[str], at: int) -> str:
    """Return the article that the noun would take alone: "a strong aversion", "an aversion"."""
    noun = keys[_skip(keys, at + 1)[0] :][:1]
    return "an" if noun and noun[0][0] in "aeiou" and "an" in branch.following else "a"


def _ceased(keys: list[str], start: int) -> list[Reading]:
    """Read "stopped using" as "do not use"."""
    at = start + 1 + (keys[start + 1 : start + 2] == ["up"])
    if at >= len(keys) or not keys[at].endswith("ing"):
        return []
    verbs = rules().verbs.following
    stem = keys[at].removesuffix("ing")
    verb = next((form for form in (stem, f"{stem}e", stem[:-1]) if form in verbs), None)
    return _walk(rules().verbs, [*keys[:at], verb, *keys[at + 1 :]], at, True) if verb else []
