"""Picks the time expressions that have only one reading, and so may be dated in a prompt."""

import re
from dataclasses import replace
from datetime import date, datetime, time, timedelta

from athena_core.text.dates.phrases import (
    WEEKDAYS,
    Period,
    Phrase,
    exact_count,
    phrases,
    weekday_number,
)
from athena_core.text.dates.tense import HABIT, clause_around, tenses

LONGEST = 2000  # A longer message is most likely pasted, and was written on some other day.
_NEAR = timedelta(100)  # A date without a year is trusted only this close to the message.
_MORNING = time(4)  # Until then, "tomorrow" may mean the same calendar day, after sleep.
_MONDAY, _SATURDAY, _SUNDAY = 0, 5, 6

# Code, quotations, and all that follows a letter's opening or the announcement of a text.
_NOT_OWN_WORDS = r"""(?imsx)
    ```.*?(?:```|\Z) | `[^`\n]*` | ["“][^"“”]*["”] | (?<!\w)['‘][^'‘’\n]*['’](?!\w) | ^>[^\n]*
  | (?: ^(?:dear\ |(?:subject|from|sent|date):) | :[ \t]*\n
      | \b(?:re-?write|rephrase|translate|summari[sz]e|proofread|correct|edit|wrote|says|said
          |following|this|e-?mail|text|sentence|article)\b[^.:\n]{0,60}:\s
      | \b(?:pretend|role-?play|write\ an?\ (?:\w+\ )?(?:story|poem|scene|script))\b ) .*
"""
# Words before an expression that make it part of a longer one, or a figure of speech.
_BOUND_BEFORE = r"""(?ix)
    (?: \b(?: an? | the | my | your | his | their | our | its | every | each | no | any | very
            | one | better | brighter | born
            | (?:like|if)\ (?:it\ (?:was|were)\ )?(?:just\ |only\ )?
            | (?:day|week|fortnight|month|year)s?\ (?:from|on|ago|before|after) )
      | \w['’]s(?<!it's)(?<!it’s) ) \ ?(?<=\ )$
  | [\w/_.=#@-]$
"""
_BOUND_AFTER = r"(?i)[/_=(-]\w|\.\w| (?:week|fortnight)\b|,? (?:18|19|20)\d\d\b"
# "Over a year ago", "two or three days ago", "half a year ago", "a hundred and two days ago".
_NOT_THE_WHOLE_COUNT = (
    r"(?i)(?:\b(?:over|under|than|least|most|almost|nearly|half|hundred|thousand|or|to|of"
    r"|(?:hundred|year|month|week)s?,?(?: and)?)|\d,?|–) ?$"
)
_NOT_ONE_DAY = r",? (?:the )?\d| (?:morning|afternoon|evening|night)s| (?:and|or) \w+day"
_FIRST_PERSON = r"(?i)\b(?:i|im|my|we|our)\b"
_ANY_WEEKDAY = r"(?i)\b(mon|tue|wed|thu|fri|sat|sun)(?:s|r|rs|[a-z]{0,3}day)?\b,? (?:the )?$"


def sure_periods(text: str, at: datetime) -> list[Period]:
    """Return the relative time expressions of a message whose dates are beyond reasonable doubt.

    `text` is all of a message that a person wrote at `at`. Left out are an expression with two
    readings ("next Friday" on a Monday), a vague one ("a few weeks ago"), one in a name, a
    quotation or a pasted text, and one whose days include `at`, which tells a reader nothing new.
    """
    if len(text) > LONGEST or not (found := list(phrases(text))):
        return []
    borrowed = [match.span() for match in re.finditer(_NOT_OWN_WORDS, text)]
    sure = []
    for phrase in found:
        if phrase.part("year") or any(a <= phrase.match.start() < b for a, b in borrowed):
            continue
        period = _read(phrase, at, found) if stands_alone(phrase) else None
        if period and not period.start <= at.date() <= period.end:
            sure.append(period)
    return sure


def stands_alone(phrase: Phrase) -> bool:
    """Whether the phrase is a whole time expression, and no part of a name or a longer one."""
    match = phrase.match
    before, after = clause_around(match.string, *match.span())
    if phrase.form in ("near day", "calendar unit", "ago") and _is_title(match[0], before):
        return False
    if phrase.form == "day" or match[0].lower().startswith("day "):
        before = re.sub(r"(?i)\bthe $", "", before)
    return not (re.search(_BOUND_BEFORE, before) or re.match(_BOUND_AFTER, after))


def has_one_reading(phrase: Phrase, today: date) -> bool:
    """Whether speakers agree on what "last", "this" or "next" means in this phrase, on this day."""
    step, unit, weekday = phrase.part("step"), phrase.part("unit"), today.weekday()
    if name := phrase.part("weekday"):
        # "Last Friday" may be the latest Friday or that of last week: these must be the same day.
        named = weekday_number(name)
        if step == "last":
            return named >= weekday and (weekday, named) != (_MONDAY, _SUNDAY)
        if step == "next":
            return named <= weekday and (weekday, named) != (_SUNDAY, _MONDAY)
        return named > weekday if step == "this" else named != weekday
    if not (step and unit):
        return True
    if unit == "weekend":
        return weekday >= _SATURDAY if step == "next" else step == "last" or weekday < _SATURDAY
    if unit == "week":
        return weekday != _SUNDAY and step != "this past"  # Some start their week on Sunday.
    return step in ("last", "this", "next")


def _is_title(words: str, before: str) -> bool:
    """Whether capitals mark a name, such as "USA Today" or "Last Week Tonight"."""
    first, *rest = words.split()
    return any(map(str.istitle, rest)) or (first.istitle() and bool(re.search(r"\w $", before)))


def _read(phrase: Phrase, at: datetime, found: list[Phrase]) -> Period | None:
    today, step = at.date(), phrase.part("step")
    before, after = clause_around(phrase.match.string, *phrase.match.span())
    period = phrase.period(today, ahead=False)
    if period is None or not has_one_reading(phrase, today):
        return None
    match phrase.form:
        case "near day":
            is_figurative = re.search(r"(?i)\b(?:of|and) $", before) or re.match("['’]s", after)
            # Exactly midnight stands for a date with no time of day.
            is_before_sleep = period.start > today and time() < at.time() < _MORNING
            return None if is_figurative or is_before_sleep else period
        case "ago":
            if exact_count(phrase.part("count")) and not re.search(_NOT_THE_WHOLE_COUNT, before):
                is_rounded = phrase.part("unit") != "day" or bool(re.search("about|around", before))
                if not re.match(
                    rf"(?i) (?:today|yesterday|tomorrow|on|last|this|{'|'.join(WEEKDAYS)})\b", after
                ):
                    return replace(period, approximate=is_rounded)
        case "calendar unit" | "weekday" if step:
            return None if step == "this" and "past" in tenses(before + after) else period
        case "month" if step:
            # As for weekdays: the latest March must also be that of last year.
            away = period.start.year - today.year
            is_far = abs(period.start - today) > timedelta(62)
            return period if is_far and (step, away) in (("last", -1), ("next", 1)) else None
        case "weekday" | "day" | "month":
            return _read_by_tense(phrase, today, before, after, found)
    return None


def _read_by_tense(
    phrase: Phrase, today: date, before: str, after: str, found: list[Phrase]
) -> Period | None:
    """Read a bare "on Friday", "2 April" or "in March" in what the speaker says of themselves."""
    clause, shown = f"{before} {after}", tenses(f"{before} {after}")
    is_past = shown == {"past"}
    if not (is_past or (shown and shown <= {"present", "future"})):
        return None
    if re.search(HABIT, clause) or not re.search(_FIRST_PERSON, clause):
        return None
    period = phrase.period(today, ahead=not is_past)
    if period is None or abs(period.start - today) > _NEAR:
        return None
    others = [other for other in found if other is not phrase]
    if phrase.form == "weekday":
        # Any other date in the message may be the one that the weekday counts from.
        is_anchored = any(other.form != "near day" for other in others)
        is_one_day = re.search(r"(?i)\bon $", before) and not re.match(_NOT_ONE_DAY, after)
        return period if is_one_day and not is_anchored else None
    if any(_names_another_year(other, period, today) for other in others):
        return None
    if phrase.form == "month":
        return None if re.search(r"(?i)\bof $", before) else period
    named = re.search(_ANY_WEEKDAY, before)
    if named and weekday_number(named[1]) != period.start.weekday():
        return None
    return period if period.start.day == int(phrase.part("day")) else None  # 29 February.


def _names_another_year(other: Phrase, period: Period, today: date) -> bool:
    if not (other.part("year") or other.part("unit") == "year"):
        return False
    named = other.period(today, ahead=False)
    return named is None or named.start.year != period.start.year
