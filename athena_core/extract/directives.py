"""What an instruction is about, so that a later one can repeat, replace or withdraw it.

"Use Celsius for baking" has the subject {bake, temperature} and the value {celsius}.
"""

import re
import tomllib
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

from athena_core.ids import stable_id
from athena_core.notes import EVERY, UNNAMED, Directive
from athena_core.readings import Clause
from athena_core.text.lexicon import NEGATIONS, is_negated
from athena_core.text.terms import terms

LONGEST = 500  # Characters. A longer instruction is not about one matter.

Terms = frozenset[str]

# Words that say how to ask, and not what is asked for.
_LIGHT = frozenset(
    terms(
        " ".join(NEGATIONS)
        + """ always ever now instead actually please pls plz thanks sorry rather remember use
        include add give provide show put keep make write display stick switch respond reply answer
        response speak talk prefer like want need ask back whenever every time anything everything
        thing future forward going onwards anymore let conversation chat session ugh way"""
    )
)
_WITHDRAWING = frozenset(
    terms(
        """forget ignore disregard cancel scrap drop remove delete undo mind take rule instruction
        preference request said told gave earlier previous last longer free fine feel standing"""
    )
)
_CONTRAST = r"instead of|rather than|in place of|(?<=[\w,] )not(?! (to|too|ever)\b)"
_CONDITION = r"when(ever)?|if|unless"
_LIMIT = r"(under|over|below|above|before|after|within|than|max) (\d\S*( [ap]m)?|noon)"
_DIRECTION = r"(translat|convert)\w* .*\b(to|into) \w+"


class _Gist(NamedTuple):
    subject: Terms
    value: Terms = frozenset()
    matter: str = ""


def as_directive(clause: Clause, blank: Directive) -> Directive:
    """Return `blank` with the fields by which a clause gives or withdraws an instruction."""
    if len(clause.text) > LONGEST:
        return replace(blank, text=clause.text, subject=stable_id("text", clause.text))
    said = " ".join(clause.text.lower().replace("’", "'").split()).rstrip(".!")
    if clause.kind == "withdrawal":
        return _withdrawal(said, blank)
    wanted, unwanted = _wanted_and_unwanted(said)
    gist, rejected = _gist(wanted, clause), _gist(unwanted)
    # "Never over 50 words" sets a value, and bans none.
    negative = is_negated(_without_condition(wanted)) and not (gist.value and _find(_LIMIT, wanted))
    instead = UNNAMED if _find("instead", said) else ""
    return replace(
        blank,
        text=clause.text,
        subject=_joined(gist.subject) or said,
        value=_joined(gist.value),
        negative=negative,
        rejects=_joined(rejected.subject | rejected.value) or instead,
        compound=bool(gist.value and _find("and", wanted)),
    )


def settles_a_matter(text: str) -> bool:
    """Tell whether a text gives a value for one of the listed matters, such as length."""
    return bool(_gist(text.lower()).matter)


def _withdrawal(said: str, blank: Directive) -> Directive:
    gist = _gist(said)
    named = (gist.subject | gist.value) - _WITHDRAWING
    if not named and _find(r"all .*(rules|instructions|preferences)", said):
        return replace(blank, unpins=EVERY)
    # After a ban, "stop doing that" is a complaint that the ban was broken.
    is_complaint = not named and not _find("can|may|need|longer|forget|ignore|scrap|drop", said)
    return replace(blank, subject=_joined(named), negative=False if is_complaint else None)


def _wanted_and_unwanted(said: str) -> tuple[str, str]:
    """Part what is wanted from what it replaces, as in "B, not A" and "don't use A, use B"."""
    first, *rest = re.split(r"(?<!\bdr)(?<!\bm[rs])[,;.] (?:so |but |just )?", said, maxsplit=1)
    if rest and is_negated(first) and not is_negated(rest[0]):
        if _gist(first).matter == _gist(rest[0]).matter != "" or _find("instead", rest[0]):
            return rest[0], first
        return said, ""
    if (
        rest
        and _gist(rest[0]).matter
        and _gist(first).matter in ("", _gist(rest[0]).matter)
        and not _find(f"{_CONDITION}|for|in", first)
    ):
        return _wanted_and_unwanted(rest[0])  # What came before only gave a reason.
    if (contrast := _find(_CONTRAST, said)) and not _find(r"do(es)? not|should not|must not", said):
        unwanted, *scope = re.split(r"(?= for | when | in )", said[contrast.end() :], maxsplit=1)
        return said[: contrast.start()] + "".join(scope), unwanted
    return said, ""


def _gist(said: str, clause: Clause | None = None) -> _Gist:
    asked = _without_condition(said)
    for matter, rule in _matters().items():
        if found := _value_in(asked, rule):
            value, words = found
            rest = re.sub(rf"\b({rule['implied']})\b", "", said.replace(words, "", 1))
            return _Gist(_content(rest) | frozenset(terms(matter)), value, matter)
    if limit := _find(_LIMIT, said):
        bound, amount = limit[0].split(" ", 1)
        return _Gist(
            _content(said.replace(limit[0], "")) | {bound}, frozenset([amount.replace(" ", "")])
        )
    if direction := _find(_DIRECTION, said):  # The same terms, but not the same way round.
        return _Gist(_content(said) | {"to-" + direction[0].rpartition(" ")[2]})
    if clause and clause.predicate == "tool":
        tools = _content(" ".join(n for n, kind in clause.names if kind == "tool") or clause.value)
        # Tools compete only for the same job, so the job must be named.
        if _find("for|to", said) and (job := _content(said) - tools) and tools & _content(said):
            return _Gist(job, tools & _content(said), "tool")
    return _Gist(_content(said))


def _value_in(said: str, rule: dict[str, Any]) -> tuple[Terms, str] | None:
    """Return the one value that a text gives for a matter, and the words that give it."""
    if "any" in rule and (lead := _find(rule["any"], said)):
        given = re.split(
            r" in |[,;] |(?<!\bdr)(?<!\bm[rs])(?<!\bmrs)(?<!\bprof)\. ", said[lead.end() :]
        )[0]
        return _content(given) or frozenset(given.split()), given
    found = {
        name or match[0].replace(" ", "-"): match[0]
        for name, pattern in {**rule.get("values", {}), "": rule.get("names")}.items()
        if pattern and (match := _find(pattern, said))
    }
    return (frozenset(found), *found.values()) if len(found) == 1 else None  # type: ignore[return-value]


def _without_condition(said: str) -> str:
    """Drop "when I write in French", whose words are part of the subject and give no value."""
    return re.sub(rf"\b({_CONDITION})\b(.*?,|(?<=.{{9}}).*)", "", said) or said


def _content(text: str) -> Terms:
    return frozenset(terms(text)) - _LIGHT


def _joined(found: Terms) -> str:
    return " ".join(sorted(found))


def _find(pattern: str, text: str) -> re.Match[str] | None:
    return _whole_words(pattern).search(text)


@cache
def _whole_words(pattern: str) -> re.Pattern[str]:
    verbose = re.VERBOSE if pattern.startswith("(?x)") else 0
    return re.compile(rf"\b(?:{pattern.removeprefix('(?x)')})(?!\w)", verbose)


@cache
def _matters() -> dict[str, dict[str, Any]]:
    return tomllib.loads(Path(__file__).with_name("matters.toml").read_text("utf-8"))
