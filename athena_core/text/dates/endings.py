"""Finds when a temporary statement or request stops holding."""

import re
from collections.abc import Iterator
from datetime import date, datetime, time, timedelta

from athena_core.text.dates.certainty import LONGEST, has_one_reading, stands_alone
from athena_core.text.dates.phrases import COUNT, WEEKDAYS, Phrase, exact_count, months, phrases
from athena_core.text.dates.tense import HABIT, clause_around, tenses

_UNTIL = r"\b(?:until|till?|through|thru|up to)(?: and including)? "
_AFTER_UNTIL = rf"(?i){_UNTIL}(?:(?:the )?end of |(?:mon|tue|wed|thu|fri|sat|sun)\w*,? )?(?:the )?$"
_DURATION = (
    rf"(?i)\bfor (?P<from_now>the (?:next|coming) |another )?(?:{COUNT} )?(?P<more>more )?"
    r"(?P<unit>minute|hour|day|week|fortnight|month|year)(?P<plural>s)?\b"
    r"(?<!the next day)"
    r"(?![-'’]| (?:before|after|and an?|or|of|now|already|so far|at a time|straight"
    r"|an?|per|long)\b)"
)
_REST_OF = (
    rf"(?i)(?:\bfor the rest of|{_UNTIL}(?:the )?end of) (?:the )?(day|week|month|year)\b(?! of)"
)
_DAY_OF_MONTH = rf"(?i){_UNTIL}(?:\w+day )?the ([0-3]?\d)(?:st|nd|rd|th)\b"
# What may follow "the 14th" if it is a day, and not "the 14th floor".
_AFTER_A_DAY = r"(?i)\W*$|,| (?:i|im|we|please|pls|and|then|at|keep|use|don['’]?t|no)\b"
_LATER_START = r"(?i)\b(?:from(?! (?:now|today|home))|start\w*|begin\w*|after|once|if|then)\b"
_REPEATS = (
    r"(?i)\b(?:usually|normally|typically|often|sometimes|(?:every|each) (?:week|month|year))\b"
)
# Something that happens today but whose effect stays: "I start a new job today".
_LASTING_CHANGE = (
    r"(?i)\b(?:start|begin|mov|join|quit|stop|switch|turn|becom|marr|retir|leav|adopt|launch|sign"
    r"|buy|graduat|diagnos|birthday|anniversar|new\b|first\b|as of|since|from(?! home)|onward"
    r"|forward|\d+ $)"
)
_NOWADAYS = r"(?i)\b(?:still|even|continues?|after)\b"  # "I still play today".
_CURRENT = r"(?i)today|tonight|this (?:morning|afternoon|evening|week|weekend|month|year)"
_SUBJECT = r"(?i)\b(?:i|we|he|she|they)\b"
_SECONDS = {"minute": 60, "hour": 3600, "day": 86_400, "week": 604_800, "fortnight": 1_209_600}


def expiry(text: str, at: datetime) -> datetime | None:
    """Return when a statement or request made at `at` stops holding, if its words surely say so.

    A named day, week or month counts in full: "until Friday" ends at the midnight after Friday, in
    `at`'s time zone. "For two weeks" ends two weeks after `at`. Give one statement at a time: a
    text that names two different ends has none.
    """
    if len(text) > LONGEST:
        return None
    found = list(phrases(text))
    try:
        last_days = {*_named_last_days(found, at.date()), *_implied_last_days(text, at.date())}
        ends = {datetime.combine(day + timedelta(1), time(), at.tzinfo) for day in last_days}
        ends.update(_ends_of_durations(text, at, found))
    except (ValueError, OverflowError):  # Past the end of the calendar.
        return None
    return end if len(ends) == 1 and (end := ends.pop()) > at else None


def _named_last_days(found: list[Phrase], today: date) -> Iterator[date]:
    """Read "until Friday", "through March", "today" and "this week only"."""
    for phrase in found:
        before, after = clause_around(phrase.match.string, *phrase.match.span())
        period = phrase.period(today, ahead=True)
        if not period or phrase.form in ("season", "lately") or not _still_holds(before + after):
            continue
        if re.search(_AFTER_UNTIL, before):
            is_range = re.search(rf"(?i)(?:{'|'.join(WEEKDAYS)}) {_UNTIL}$", before)
            if phrase.form == "weekday" and (
                is_range or re.match(r",? (?:the )?\d\d?(?:st|nd|rd|th| (?![ap]m))", after)
            ):
                continue  # "Monday through Friday", or "until Friday the 14th".
            is_clear = has_one_reading(phrase, today) or phrase.part("step") == "this"
            # A date eleven months ahead is more likely one that has just passed.
            is_near = not period.relative or phrase.part("step") or (period.end - today).days < 335
            if is_clear and is_near:
                yield period.end
        elif len(found) == 1 and _is_for_now(phrase, before, after):
            yield period.end


def _is_for_now(phrase: Phrase, before: str, after: str) -> bool:
    """Whether "today" or "this week" limits a state or a request, rather than dating an event."""
    is_current = re.fullmatch(_CURRENT, phrase.match[0])
    if not (is_current and stands_alone(phrase)) or re.match("['’]s", after):
        return False
    if re.search(r"(?i)\b(?:just|only)(?: for)? $", before) or re.match(r"(?i) only\b", after):
        return True
    return not (
        "perfect" in tenses(before + after)
        or re.search(HABIT, before + after)
        or re.search(_NOWADAYS, before)
        or re.search(_LASTING_CHANGE, before)
        or re.search(_LASTING_CHANGE, after)
    )


def _implied_last_days(text: str, today: date) -> Iterator[date]:
    """Read "for the rest of the week" and "till the 14th"."""
    for match in re.finditer(_REST_OF, text):
        if _still_holds(" ".join(clause_around(text, *match.span()))):
            yield {
                "day": today,
                "week": today + timedelta(6 - today.weekday()),
                "month": months(today.year, today.month)[1],
                "year": date(today.year, 12, 31),
            }[match[1].lower()]
    for match in re.finditer(_DAY_OF_MONTH, text):
        before, after = clause_around(text, *match.span())
        if re.match(_AFTER_A_DAY, after) and _still_holds(before + after):
            day = int(match[1])
            first, last = months(today.year, today.month + (day < today.day))
            if 1 <= day <= last.day and not re.search(_LATER_START, before):
                yield first.replace(day=day)


def _ends_of_durations(text: str, at: datetime, found: list[Phrase]) -> Iterator[datetime]:
    """Read "for the next two weeks" and "for a month"."""
    for match in re.finditer(_DURATION, text):
        before, after = clause_around(text, *match.span())
        clause, unit = f"{before} {after}", match["unit"].lower()
        count = exact_count(match["count"] or "a")
        if not count or not _still_holds(clause) or (match["plural"] and not match["count"]):
            continue
        is_from_now = match["from_now"] or match["more"]
        if not is_from_now and not (match["count"] and not found and _starts_now(clause)):
            continue
        if not is_from_now and unit == "year" and count > 1:
            continue  # "I am a nurse for ten years" most likely looks back.
        if unit in _SECONDS:
            yield at + timedelta(seconds=count * _SECONDS[unit])
        elif (whole := count * (12 if unit == "year" else 1)) % 1 == 0:
            last = months(at.year, at.month + int(whole))[1]
            yield datetime.combine(last.replace(day=min(at.day, last.day)), at.timetz())


def _still_holds(clause: str) -> bool:
    """Whether the clause tells neither of the past nor of something that recurs."""
    return "past" not in tenses(clause) and not re.search(_REPEATS, clause)


def _starts_now(clause: str) -> bool:
    """Whether the clause is a present state ("I'm in Lisbon") or a command ("keep it short")."""
    if re.search(HABIT, clause) or re.search(_LATER_START, clause):
        return False
    shown = tenses(clause)
    return shown == {"present"} or not (shown or re.search(_SUBJECT, clause))
