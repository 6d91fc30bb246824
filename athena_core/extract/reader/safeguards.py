"""The few rules that correct the reader where it is known to err on short, plain sentences."""

import re
from dataclasses import replace

from athena_core.extract.directives import settles_a_matter
from athena_core.extract.reader.tagging import Span
from athena_core.readings import Clause, NeedKind
from athena_core.text.lexicon import NEGATIONS, SMALL_TALK
from athena_core.text.terms import terms

# The probability that a clause needs. A wrong pin is in every later prompt, and a wrong request to
# forget hides things, so those need more than a fact does.
SURE = {"fact": 0.45, "rule": 0.6, "unrule": 0.5, "forget": 0.5, "todo": 0.5, "done": 0.4}
SURE_OF_A_MATTER = 0.2  # For a terse request about length, units or the like.
SURE_BESIDE_A_TASK = 0.95  # There a request is most often a constraint on that one task.
SURE_IN_A_LONG_MESSAGE = 0.2
TERSE, SHORT = 40, 160  # Characters.

_LASTING = (
    r"\b(from (now|here|this point) on|(going|moving) forward|in (the )?future|always|never"
    r"|(rest|remainder|duration) of (this|our|the) (chat|conversation|session)"
    r"|(throughout|during|for|in) (this|our) (entire |whole )?(chat|conversation|session))\b"
)
_TASK = r"\b(write|rewrite|create|compose|draft|generate|summari[sz]e|your (entire )?response)\b"
_WISH = r"i(['’]?d| would)? (like|want|need)\b(?!.*\b(you|answers?|repl\w+|responses?|from now)\b)"
_GREETING = r"(hey|hi|hello)\b(?!.*\b(please|answers?|repl\w+|call me|use|don['’]?t|stop)\b)"
_ONE_ERRAND = (
    r"when(ever)? you(['’]?re| are) (ready|done)|\b(this|that) (email|message|thread|one)\b"
    r"|^(give|send|get|tell) me the .* (too|as well)\b"
)
_BAN = (
    r"(please )?(no more|(don['’]?t|do not|stop|quit)"
    r" (?!(doing |do )?(that|this|it)\b|need|have to|bother|worry))"
)
_ORDER = r"(please )?(don['’]?t|do not|never|always|stop|no more|use|keep|call me|sign)\b"
_QUESTION = r"(should|do|does|is|are) (i|we|it|there)\b"
_HEALTH_WORKER = (
    r"i['’]?a?m an? (\w+ )?(nurse|doctor|gp|midwife|dentist|pharmacist|paramedic|vet)\b"
)
_NOT_YET = r"\b(will|going to|let['’]?s)\b"
_HANDED_IN = r"(i |we )?(just )?(paid|sent|submitted|filed) (?!off|[^\w\s]?\d)"
_STATE = r"(i['’]?m|i am|we['’]?re) (on|a|an|in)\b"
_ADDS = r"\b(also|as well|when i was|used to|years ago|(back )?in (19\d\d|20[01]\d))\b"
_CHANGES = r"\b(now|these days)\W*$"
_OTHER_NUMBER = r"\b(is|was|it['’]?s|should be|meant)\b[^.?]{0,20}\d\S* not (the |on |at )?\S?\d"
_ABOUT_ANOTHER = r"\babout (my|our|his|her|their|the) (?!life|self|pref|back|prof|user)"
_LOOKING_BACK = (
    r"\b(you (mentioned|said|told me|recommended|suggested)|we (talked about|discussed)"
    r"|our (previous|earlier|last) (chat|conversation)|remind me (of|what|which|who|where|when)"
    r"|(what (time|day)|how (often|much time))\b.{0,20}\bdo i|do i (usually|normally))\b"
    r"|^do i (have|own) (a|an|any)\b"
)
_PUBLIC = {"works as": "work", "works at": "work", "studies": "work", "lives in": "home"}


def settled(span: Span, text: str) -> Span:
    """Return a span with the kind that its wording leaves no doubt of."""
    quoted = text[span.start : span.end]
    if span.kind == "unrule" and _starts(_BAN, quoted):
        return span._replace(kind="rule", chance=min(1, 2 * span.chance))
    if span.kind == "fact" and _has(r"\b(but|just|please) call me \w+\W*$", quoted):
        return span._replace(kind="rule")
    if span.kind == "fact" and len(quoted) <= TERSE and _starts(_HANDED_IN, quoted):
        return span._replace(kind="done")
    return span._replace(kind="fact") if span.kind == "done" and _starts(_STATE, quoted) else span


def is_sure(span: Span, text: str) -> bool:
    """Tell whether a span is likely enough to be a clause."""
    quoted = text[span.start : span.end]
    if span.kind == "unrule" and _has(_ONE_ERRAND, quoted):
        return False
    if span.kind == "done" and _has(_NOT_YET, quoted):
        return False
    if span.kind != "rule":
        return span.chance >= SURE[span.kind]
    is_fragment = NEGATIONS.issuperset(terms(re.sub(_LASTING, "", quoted.lower()))) or (
        " " not in quoted and len(text) > 20
    )
    is_chatter = SMALL_TALK.issuperset(terms(quoted)) and not _has(r"\byou", quoted)
    is_chatter = is_chatter and not settles_a_matter(quoted)
    if is_fragment or is_chatter or _starts(_QUESTION, quoted):
        return False
    if _has(rf"{_LASTING}[^\n]*:\n", text[max(0, span.start - SHORT) : span.start]):
        return span.chance >= SURE_OF_A_MATTER  # An item of a list that was announced as lasting.
    if _has(_LASTING, text[max(0, span.start - 60) : span.end]):
        return span.chance >= (SURE_IN_A_LONG_MESSAGE if len(text) > SHORT else SURE["rule"])
    if _starts(f"{_WISH}|{_GREETING}", quoted) or _has(_ONE_ERRAND, quoted):
        return False
    if "?" in text[: span.start] and len(text) <= SHORT:
        return span.chance >= SURE_BESIDE_A_TASK
    if len(text) > SHORT:
        return span.chance >= (SURE_BESIDE_A_TASK if _has(_TASK, text) else SURE_IN_A_LONG_MESSAGE)
    is_terse = len(quoted) <= TERSE and "?" not in text and settles_a_matter(quoted)
    return span.chance >= (SURE_OF_A_MATTER if is_terse else SURE["rule"])


def gives_an_order(text: str) -> bool:
    """Tell whether a short message is worded as an order, whatever the turn before it said."""
    return len(text) <= SHORT and _starts(_ORDER, text)


def corrects_a_number(text: str) -> bool:
    """Tell whether a short message puts one number in the place of another."""
    return len(text) <= SHORT and _has(_OTHER_NUMBER, text)


def settled_need(chances: dict[NeedKind, float], query: str) -> dict[NeedKind, float]:
    """Return the chance of each need, with "lookup" where the wording asks for what was said."""
    mistaken: list[NeedKind] = []
    if _has(_ABOUT_ANOTHER, query) and not _has(r"\babout (me|myself|us)\b", query):
        mistaken.append("about_me")
    if _has(_LOOKING_BACK, query) and not _has(r"\b(should|need|suggest|recommend)\b", query):
        mistaken += ["profile", "nothing"]
    lookup = chances["lookup"] + sum(chances[kind] for kind in mistaken)
    return {**chances, **dict.fromkeys(mistaken, 0.0), "lookup": lookup}


def corrected(clause: Clause) -> Clause:
    """Return a fact with the marks that its wording leaves no doubt of."""
    if clause.kind != "fact":
        return clause
    if _starts(_HEALTH_WORKER, clause.text):  # It is their work, and no private matter.
        clause = replace(clause, predicate="works as")
    roles = (name for name, kind in clause.names if kind == "role")
    actor = next((r for r in roles if _starts(rf"my {re.escape(r)} (?!and|is)", clause.text)), "")
    return replace(
        clause,
        subject=clause.subject or actor,
        facet=_PUBLIC.get(clause.predicate, clause.facet),
        additive=clause.additive or _has(_ADDS, clause.text),
        change=max(clause.change, 0.5 * _has(_CHANGES, clause.text)),
    )


def _starts(pattern: str, text: str) -> bool:
    return bool(re.match(pattern, text, re.IGNORECASE))


def _has(pattern: str, text: str) -> bool:
    return bool(re.search(pattern, text, re.IGNORECASE))
