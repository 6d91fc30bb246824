"""Tells a lasting statement by its grammar, where no predicate knows what it says."""

from athena_core.extract.reader.claims import Statement
from athena_core.extract.reader.rules import rules


def is_lasting(said: Statement) -> bool:
    """Tell whether it says how the speaker, someone close or named, or a project is in general."""
    table, subject, keys = rules(), said.subject, said.clause.keys
    words = table.lasting
    if subject.vague or not words.fleeting.isdisjoint(keys):
        return False
    rest = [key for key in keys[said.verb :] if key not in table.grammar.adverbs]
    if len(rest) < 2 or not table.grammar.pointers.isdisjoint(rest[1:3]):
        return False
    if subject.kind is None and (keys[0].endswith("ing") or keys[0] in table.no_person):
        return False  # A capital proves little at the start of a sentence.
    if subject.kind == "thing" and not subject.animate:
        return keys[0] == "our" and (rest[0] in words.duties or _is_general(rest))
    if any(words.milestones.at(keys, at) for at in range(said.verb, said.verb + 5)):
        return True
    if subject.kind == "project" or rest[0] in words.duties:
        return not subject.own
    if rest[0] in ("be", "'s"):
        return _is_identity(rest[1:]) and (subject.animate or rest[1] in ("our", "my", "the"))
    return _is_general(rest) and (subject.kind is not None or rest[0] in words.roles)


def _is_identity(keys: list[str]) -> bool:
    """Tell "a beekeeper" from "a bit tired"."""
    article, *noun = (key for key in keys if key != "new" or key == keys[0])
    named = bool(noun) and noun[0] not in rules().no_name
    return named and article in ("a", "an", "the", "our", "my")


def _is_general(keys: list[str]) -> bool:
    """Tell whether a verb phrase says, in the simple present, how things are done."""
    ways = rules().lasting.ways
    if keys[:2] in (["can", "not"], ["do", "not"]) or keys[0] in ("not", "never"):
        keys = keys[1 + (keys[1] == "not") :]
    if any(key == "the" or key.endswith("ing") for key in keys[1:2]):
        return False  # "I run the script" and "I keep getting errors" tell of what is at hand.
    return any(verb in ways or verb.removesuffix("s") in ways for verb in keys[:1])
