"""Finds English time expressions, and makes a best guess at the days that each one names."""

import re
from calendar import monthrange
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from datetime import date, datetime, timedelta
from functools import cache

from athena_core.text.dates.tense import clause_around, tenses

MONTHS = (
    *("january", "february", "march", "april", "may", "june", "july"),
    *("august", "september", "october", "november", "december"),
)
WEEKDAYS = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")

_MONTH_NUMBERS = {name[:3]: number for number, name in enumerate(MONTHS, 1)}
_WEEKDAY_NUMBERS = {name[:3]: number for number, name in enumerate(WEEKDAYS)}
_SEASONS = {"spring": 3, "summer": 6, "autumn": 9, "fall": 9, "winter": 12}  # Northern.
_UNIT_DAYS = {"day": 1, "week": 7, "month": 30, "year": 365}
_STEPS = {"last": -1, "past": -1, "this past": -1, "this": 0, "next": 1, "this coming": 1}
_ONES = ("one", "two", "three", "four", "five", "six", "seven", "eight", "nine")
_TEENS = (
    *("ten", "eleven", "twelve", "thirteen", "fourteen", "fifteen"),
    *("sixteen", "seventeen", "eighteen", "nineteen"),
)
_TENS = ("twenty", "thirty", "forty", "fifty", "sixty", "seventy", "eighty", "ninety")
_NUMBERS = {
    **{name: n for n, name in enumerate((*_ONES, *_TEENS), 1)},
    **{name: 10 * n for n, name in enumerate(_TENS, 2)},
}
_VAGUE_COUNTS = {"couple": 2, "few": 3, "several": 4}
_DAYS_AWAY = {
    "day before yesterday": -2,
    "day after tomorrow": 2,
    "yesterday": -1,
    "last night": -1,
    "tomorrow": 1,
    **dict.fromkeys(("today", "tonight", "this morning", "this afternoon", "this evening"), 0),
}
_TENSE_REACH = 60  # How many characters before a date may say that it lies ahead.
_AHEAD = (
    r"(?i)(?:['’]ll|\b(?:will|going to|gonna|plan(?:s|ning)?|due|until|by|upcoming|scheduled"
    r"|need to|have to))\b[^.!?]*$|\b(?:is on|starting(?: in| on)?) $"
)

Days = tuple[date, date]
"""The first and the last day."""
Match = re.Match[str]


@dataclass(frozen=True, slots=True)
class Period:
    """The days from `start` to `end`, inclusive, that `phrase` names."""

    phrase: str
    offset: int
    """Where the phrase starts in its text."""
    start: date
    end: date
    relative: bool
    """The phrase would name other days if it were said at another time."""
    approximate: bool = False
    """The label should say that the speaker rounded, as in "two months ago"."""

    @property
    def label(self) -> str:
        """The period in words that hold at any time: "28 Feb 2022", "around March 2023"."""
        start, end = self.start, self.end
        around = "around " if self.approximate else ""
        if (start, end) == months(start.year, start.month):
            return f"{around}{MONTHS[start.month - 1].title()} {start.year}"
        if (start, end) == months(start.year, 1, 12):
            return f"{around}{start.year}"
        if start == end or self.approximate:
            return around + spell(start + (end - start) / 2)
        return f"{spell(start)} to {spell(end)}"


@dataclass(frozen=True, slots=True)
class Phrase:
    """A time expression in a text, not yet tied to a calendar."""

    form: str
    """Its kind, such as "weekday" or "ago": a name from `_FORMS`."""
    match: Match

    def part(self, name: str) -> str:
        """Return a named part in lower case, such as "step" or "unit"; "" if it has none."""
        return (self.match.groupdict().get(name) or "").lower()

    def period(self, today: date, *, ahead: bool) -> Period | None:
        """Return the days named, or None if no such days exist, as for 31 June.

        `ahead` chooses the coming Friday or March over the latest, if the phrase leaves it open.
        """
        try:
            days = _READERS[self.form](self, today, _STEPS.get(self.part("step")) or int(ahead))
        except (ValueError, OverflowError):
            return None
        return Period(self.match[0], self.match.start(), *days, not self.part("year"))


def periods(text: str, now: datetime) -> list[Period]:
    """Return a best guess for each time expression, in order, as read on `now`'s calendar day.

    A bare weekday or month is the latest such one, unless the words before it speak of the future.
    A date without a year is the nearest, unless its clause is wholly in the past or the future.
    A guess is good enough to rank by; to show a date, use `sure_periods`.
    """
    today = now.date()
    guesses = (phrase.period(today, ahead=_lies_ahead(phrase, today)) for phrase in phrases(text))
    return [period for period in guesses if period]


def phrases(text: str) -> Iterator[Phrase]:
    """Yield the text's time expressions, in order."""
    for match in _any_form().finditer(text):
        form, pattern = _form(int(str(match.lastgroup)[1:]))
        parts = pattern.match(text, match.start())
        assert parts is not None
        yield Phrase(form, parts)


def spell(day: date) -> str:
    """Return a date in a form that reads the same in every locale."""
    return f"{day.day} {MONTHS[day.month - 1][:3].title()} {day.year}"


def months(year: int, month: int, count: int = 1) -> Days:
    """Return the days of `count` months in a row. `month` may lie outside 1 to 12."""
    first, last = (
        date(year + (m - 1) // 12, (m - 1) % 12 + 1, 1) for m in (month, month + count - 1)
    )
    return first, last.replace(day=monthrange(last.year, last.month)[1])


def exact_count(count: str) -> float | None:
    """Return the value of a match of `COUNT`, or None if it is as vague as "a few"."""
    if count[:1].isdigit():
        return float(count)
    words = re.split("[ -]", count.lower())
    if not _VAGUE_COUNTS.keys().isdisjoint(words):
        return None
    return sum(_NUMBERS.get(word, 0) for word in words) or 1


def weekday_number(name: str) -> int:
    """Return 0 for "Monday" or "mon", up to 6 for Sunday."""
    return _WEEKDAY_NUMBERS[name[:3].lower()]


def _lies_ahead(phrase: Phrase, today: date) -> bool:
    text, (start, end) = phrase.match.string, phrase.match.span()
    if phrase.form != "day" or phrase.part("year"):
        return bool(re.search(_AHEAD, text[max(start - _TENSE_REACH, 0) : start]))
    shown = tenses(" ".join(clause_around(text, start, end)))
    if shown - {"present"} in ({"past"}, {"future"}):
        return "future" in shown
    coming = phrase.period(today, ahead=True)
    return coming is not None and (coming.start - today).days <= _UNIT_DAYS["year"] / 2


def _days(today: date, first: float, last: float) -> Days:
    return today + timedelta(round(first)), today + timedelta(round(last))


# Each reader takes a direction: -1 for the one before now, 1 for the one after, 0 for the latest
# up to now.


def _yearly(phrase: Phrase, today: date, direction: int, in_year: Callable[[int], Days]) -> Days:
    if year := phrase.part("year"):
        return in_year(int(year))
    options = [in_year(today.year + offset) for offset in (-2, -1, 0, 1)]
    step = phrase.part("step")
    if step == "this":
        return options[1] if options[1][1] >= today else options[2]
    if direction > 0:
        return next(days for days in options if days[0 if step else 1] >= today)
    return next(days for days in reversed(options) if days[1 if step else 0] <= today)


def _calendar_day(phrase: Phrase, today: date, direction: int) -> Days:
    name, day = phrase.part("month"), int(phrase.part("day"))
    month = int(name) if name.isdigit() else _MONTH_NUMBERS[name[:3]]
    if not phrase.part("year") and (month, day) == (2, 29):  # The end of February, in any year.
        return _yearly(phrase, today, direction, lambda year: (months(year, 2)[1],) * 2)
    return _yearly(phrase, today, direction, lambda year: (date(year, month, day),) * 2)


def _month(phrase: Phrase, today: date, direction: int) -> Days:
    month = _MONTH_NUMBERS[phrase.part("month")[:3]]
    return _yearly(phrase, today, direction, lambda year: months(year, month))


def _season(phrase: Phrase, today: date, direction: int) -> Days:
    month = _SEASONS[phrase.part("season")]
    return _yearly(phrase, today, direction, lambda year: months(year, month, 3))


def _year(phrase: Phrase, today: date, direction: int) -> Days:
    return months(int(phrase.part("year")), 1, 12)


def _near_day(phrase: Phrase, today: date, direction: int) -> Days:
    away = _DAYS_AWAY[phrase.match[0].lower()]
    return _days(today, away, away)


def _weekday(phrase: Phrase, today: date, direction: int) -> Days:
    ahead = (weekday_number(phrase.part("weekday")) - today.weekday()) % 7
    away = {1: ahead or 7, -1: ahead - 7, 0: ahead and ahead - 7}[direction]
    if phrase.part("step") == "this":
        away = ahead
    return _days(today, away, away)


def _calendar_unit(phrase: Phrase, today: date, direction: int) -> Days:
    step, unit = _STEPS[phrase.part("step")], phrase.part("unit")
    if unit == "year":
        return months(today.year + step, 1, 12)
    if unit == "month":
        return months(today.year, today.month + step)
    if unit == "weekend" and phrase.part("step") == "this coming" and today.weekday() < 5:
        step = 0
    monday = 7 * step - today.weekday()
    return _days(today, monday + (5 if unit == "weekend" else 0), monday + 6)


def _count(phrase: Phrase) -> float:
    count = phrase.part("count")
    vague = (value for word, value in _VAGUE_COUNTS.items() if word in count)
    return next(vague, None) or exact_count(count) or 0


def _lately(phrase: Phrase, today: date, direction: int) -> Days:
    return _days(today, -_count(phrase) * _UNIT_DAYS[phrase.part("unit")], 0)


def _ago(phrase: Phrase, today: date, direction: int) -> Days:
    unit = phrase.part("unit")
    count = _count(phrase) * (1 if phrase.part("way") == "from now" else -1)
    if unit == "year" and count % 1 == 0:
        return months(today.year + int(count), 1, 12)
    if unit in ("year", "month"):
        return months(today.year, today.month + round(count * (12 if unit == "year" else 1)))
    away = count * _UNIT_DAYS[unit]
    slack = 3 if unit == "week" else int(exact_count(phrase.part("count")) is None)
    return _days(today, away - slack, away + slack)


COUNT = (
    rf"(?P<count>\d{{1,3}}(?:\.\d\d?)?|(?:a )?(?:couple of|couple|few)|several|an?"
    rf"|(?:{'|'.join(_TENS)})(?:[ -](?:{'|'.join(_ONES)}))?|{'|'.join((*_TEENS, *_ONES))})"
)
_MONTH = f"(?P<month>{'|'.join(MONTHS)}|(?:sept|{'|'.join(_MONTH_NUMBERS)})\\b)"
_DAY = r"(?P<day>[0-3]?\d)(?:st|nd|rd|th)?"
_YEAR = r"(?P<year>(?:19|20)\d\d)"
_STEP = "(?P<step>this past|this coming|last|this|next)"
_UNIT = "(?P<unit>day|week|month|year)s?"
_SEASON = f"(?P<season>{'|'.join(_SEASONS)})"


def _after(*words: str) -> str:
    return "(?:" + "|".join(rf"(?<=\b{word} )" for word in words) + ")"


_AFTER_PREPOSITION = _after("in", "of", "since", "until", "till", "through", "during", "early")
# "Sat" and "sun" are words of their own, so a short name counts only after one of these.
_SHORT_WEEKDAY = (
    f"{_after('last', 'next', 'this', 'until', 'till', 'til')}"
    f"(?:tues|weds|thurs?|{'|'.join(_WEEKDAY_NUMBERS)})"
)
_WEEKDAY = f"(?P<weekday>{'|'.join(WEEKDAYS)}|{_SHORT_WEEKDAY})"

# Where two forms start at the same word, the earlier one wins.
_FORMS = (
    ("day", rf"{_YEAR}[-/](?P<month>\d\d?)[-/](?P<day>\d\d?)"),
    ("day", rf"{_DAY}\.(?P<month>\d\d?)\.{_YEAR}"),
    ("day", rf"{_DAY} (?:of )?(?!(?-i:may) [a-z]){_MONTH}(?:,? ?{_YEAR})?"),
    ("day", rf"{_MONTH}\.? (?:the )?{_DAY}(?:(?:, ?| ){_YEAR})?"),
    ("month", rf"{_MONTH},? (?:of )?{_YEAR}"),
    ("month", rf"(?:{_STEP} (?!(?-i:may))|{_AFTER_PREPOSITION}){_MONTH}(?!\.? \d\d?(?!\d))"),
    ("season", rf"{_SEASON} (?:of )?{_YEAR}"),
    ("season", rf"(?:{_STEP} |{_after('in', 'in the', 'during the')}){_SEASON}"),
    ("year", rf"{_AFTER_PREPOSITION}{_YEAR}"),
    ("near day", "|".join(_DAYS_AWAY)),
    ("weekday", rf"(?<!every )(?:{_STEP} )?{_WEEKDAY}(?! of\b)"),
    ("lately", rf"(?:the (?:past|last)|past|last(?= \w+ \w+s\b)) (?:{COUNT} )?{_UNIT}(?! of\b)"),
    ("calendar unit", rf"{_STEP} (?P<unit>weekend|week|month|year)(?! of\b)"),
    ("ago", rf"{COUNT} {_UNIT} (?P<way>ago|back|from now)"),
)
_READERS: dict[str, Callable[[Phrase, date, int], Days]] = {
    "day": _calendar_day,
    "month": _month,
    "season": _season,
    "year": _year,
    "near day": _near_day,
    "weekday": _weekday,
    "lately": _lately,
    "calendar unit": _calendar_unit,
    "ago": _ago,
}


@cache
def _form(number: int) -> tuple[str, re.Pattern[str]]:
    form, pattern = _FORMS[number]
    return form, re.compile(rf"(?:{pattern})\b", re.IGNORECASE | re.ASCII)


@cache
def _any_form() -> re.Pattern[str]:
    unnamed = (re.sub(r"\?P<\w+>", "?:", pattern) for _, pattern in _FORMS)
    forms = "|".join(f"(?P<f{n}>{pattern})" for n, pattern in enumerate(unnamed))
    return re.compile(rf"\b(?=\w)(?:{forms})\b", re.IGNORECASE | re.ASCII)
