"""The few rules that correct the reader where it is known to err on short, plain sentences."""

import re
from dataclasses import replace

from athena_core.extract.directives import settles_a_matter
from athena_core.extract.reader.tagging import Span
from athena_core.readings import Clause, NeedKind
from athena_core.records import PRIVATE_FACETS
from athena_core.text.lexicon import NEGATIONS, SMALL_TALK
from athena_core.text.terms import terms

# The probability that a clause needs. A wrong pin is in every later prompt, and a wrong request to
# forget hides things, so those need more than a fact does.
SURE = {"fact": 0.45, "rule": 0.5, "unrule": 0.5, "forget": 0.5, "todo": 0.5, "done": 0.4}
SURE_IN_A_LIST = 0.2  # One that was announced as lasting.
SURE_BESIDE_A_TASK = 0.98  # There a request is most often a constraint on that one task.
SURE_IN_PASSING, _MOST = 0.7, 0.6  # For a request that is less than most of its message.
SHORT = 160  # Characters.
_BRIEF = 600  # A message longer than this is a task's brief, and its orders are for that task.

_LASTING = (
    r"\b(from now( on)?|from (here|this point) on|(going|moving) forward|in (the )?future"
    r"|every (reply|answer|response)|always|never"
    r"|(rest|remainder|duration) of (this|our|the) (chat|conversation|session)"
    r"|(throughout|during|for|in) (this|our) (entire |whole )?(chat|conversation|session))\b"
)
_OF_REPLIES = r"\b(you|your|u|ur|stop|don['’]?t|not?)\b"
_OF_THE_WORLD = r"(can|could|do|does|is|would|will) (an?|my|some\w+|people)\b"  # A question.
_TASK = r"\b(write|rewrite|create|compose|draft|generate|summari[sz]e|your (entire )?response)\b"
_OWN_PLAN = r"from now on,? i(['’]?m| am|['’]ll| will)\b(?!.*\b(you|your|answers?|repl\w+)\b)"
_GREETING = r"(hey|hi|hello)( \w+)?\W*($|long time)|long time no\b"
_STORY = r"(the|my|our) \w+ (was|were) (?!too)[\w ]*\W*$"
_ONE_ERRAND = (
    r"\b((this|that) (email|message|thread|one)|give me the \w+ (please|too)|me when you\W*re)\b"
)
_ORDER = r"(please )?(don['’]?t|do not|never|always|stop|no more(?! like)|use|keep|call me|sign)\b"
_ADDS = r"\b(also|as well|when i was|used to|years ago|(back )?in (19\d\d|20[01]\d))\b"
_LOOKING_BACK = (
    r"\b(you (mentioned|said|told me|recommended|suggested)|we (talked about|discussed)"
    r"|our (previous|earlier|last) (chat|conversation)|remind me (of|what|which|who|where|when)"
    r"|(what (time|day)|how (often|much time))\b.{0,20}\bdo i|do i (usually|normally))\b"
    r"|^do i (have|own) (a|an|any)\b"
)
_ONE_THING = r"what(['’]?s| is| are| was) my\b"  # This never asks for all that is known.
_CONFIDED = (
    r"\b((haven['’]?t|not|only) (told|telling)|never (said|told) (\w+ ){0,2}(anyone|anybody|a soul)"
    r"|between (us|ourselves)"
    r"|(only \w+|nobody|no one)( \w+){0,2} (knows|(can|must) know))\b"
)
_PUBLIC = {"works as": "work", "works at": "work", "studies": "work", "lives in": "home"}


def is_sure(span: Span, text: str, before: str) -> bool:
    """Tell whether a span is likely enough to be a clause."""
    quoted = text[span.start : span.end]
    if span.kind != "rule":
        return span.chance >= SURE[span.kind]
    is_fragment = NEGATIONS.issuperset(terms(re.sub(_LASTING, "", quoted.lower()))) or (
        " " not in quoted and len(text) > 20
    )
    is_chatter = SMALL_TALK.issuperset(terms(quoted)) and not _has(r"\byou", quoted)
    is_chatter = (is_chatter or _starts(_OF_THE_WORLD, quoted)) and not settles_a_matter(quoted)
    if is_fragment or is_chatter or _starts(f"{_GREETING}|{_OWN_PLAN}|{_STORY}", quoted):
        return False
    if _has(rf"{_LASTING}[^\n]*:\n", text[max(0, span.start - SHORT) : span.start]):
        return span.chance >= SURE_IN_A_LIST
    if _has(_LASTING, text[max(0, span.start - 60) : span.end]):
        return span.chance >= SURE["rule"]
    if _has(_ONE_ERRAND, quoted) or len(text) > _BRIEF:
        return False
    if _is_beside_a_task(span, text, before):
        return span.chance >= SURE_BESIDE_A_TASK
    return span.chance >= (SURE["rule"] if len(quoted) >= _MOST * len(text) else SURE_IN_PASSING)


def gives_an_order(text: str) -> bool:
    """Tell whether a short message is worded as an order, whatever the turn before it said."""
    return len(text) <= SHORT and _starts(_ORDER, text)


def confides(text: str) -> bool:
    """Tell whether a message says that hardly anyone knows what it tells."""
    return _has(_CONFIDED, text)


def settled_need(chances: dict[NeedKind, float], query: str) -> dict[NeedKind, float]:
    """Return the chance of each need, with "lookup" where the wording asks for what was said."""
    if _starts(_ONE_THING, query):
        chances = {**chances, "about_me": 0.0, "lookup": chances["lookup"] + chances["about_me"]}
    if not _has(_LOOKING_BACK, query) or _has(r"\b(should|need|suggest|recommend)\b", query):
        return chances
    lookup = chances["lookup"] + chances["profile"] + chances["nothing"]
    return {**chances, "profile": 0.0, "nothing": 0.0, "lookup": lookup}


def corrected(clause: Clause, message: str) -> Clause:
    """Return a fact with the marks that its wording leaves no doubt of."""
    if clause.kind != "fact":
        return clause
    is_confided = clause.facet in PRIVATE_FACETS and confides(message)
    roles = (name for name, kind in clause.names if kind == "role")
    actor = next((r for r in roles if _starts(rf"my {re.escape(r)} (?!and|is)", clause.text)), "")
    return replace(
        clause,
        subject=clause.subject or actor,
        facet=_PUBLIC.get(clause.predicate, clause.facet),
        secrecy=1.0 if is_confided else clause.secrecy,
        additive=clause.additive or _has(_ADDS, clause.text),
    )


def _is_beside_a_task(span: Span, text: str, before: str) -> bool:
    """Tell whether a request answers a question, follows the user's own, or is in a brief."""
    quoted = text[span.start : span.end]
    is_about_replies = _has(_OF_REPLIES, quoted) or settles_a_matter(quoted)
    if before.rstrip().endswith("?") and not is_about_replies:
        return True
    return "?" in text[: span.start] if len(text) <= SHORT else _has(_TASK, text)


def _starts(pattern: str, text: str) -> bool:
    return bool(re.match(pattern, text, re.IGNORECASE))


def _has(pattern: str, text: str) -> bool:
    return bool(re.search(pattern, text, re.IGNORECASE))
