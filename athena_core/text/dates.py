"""The days that English time words point to."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from datetime import date, datetime, timedelta
from functools import cache

MONTHS = (
    *("january", "february", "march", "april", "may", "june", "july"),
    *("august", "september", "october", "november", "december"),
)
WEEKDAYS = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")

_MONTH_NUMBERS = {name[:3]: number for number, name in enumerate(MONTHS, 1)}
_SEASONS = {"spring": 3, "summer": 6, "autumn": 9, "fall": 9, "winter": 12}  # Northern.
_UNIT_DAYS = {"day": 1, "week": 7, "month": 30, "year": 365}
_STEPS = {"last": -1, "past": -1, "this past": -1, "this": 0, "next": 1, "this coming": 1}
_NUMBERS = ("one", "two", "three", "four", "five", "six", "seven", "eight", "nine", "ten")
_COUNTS = {name: n for n, name in enumerate((*_NUMBERS, "eleven", "twelve"), 1)} | {"a": 1}
_VAGUE_COUNTS = {"couple": 2, "couple of": 2, "few": 3, "several": 4}
_DAYS_AWAY = {
    "day before yesterday": -2,
    "day after tomorrow": 2,
    "yesterday": -1,
    "last night": -1,
    "tomorrow": 1,
    **dict.fromkeys(("today", "tonight", "this morning", "this afternoon", "this evening"), 0),
}
_TENSE_REACH = 60  # How many characters before a date may say that it lies ahead.

Days = tuple[date, date]
Match = re.Match[str]


@dataclass(frozen=True, slots=True)
class Period:
    """The days from `start` to `end`, inclusive, that `phrase` names."""

    phrase: str
    start: date
    end: date
    relative: bool
    """The phrase would name other days if it were said at another time."""

    @property
    def label(self) -> str:
        """The period in words that hold at any time: "28 Feb 2022", "March 2023"."""
        start, end = self.start, self.end
        if start == end:
            return spell(start)
        if (start, end) == _months(start.year, start.month):
            return f"{MONTHS[start.month - 1].title()} {start.year}"
        if (start, end) == _months(start.year, 1, 12):
            return str(start.year)
        return f"{spell(start)} to {spell(end)}"


def periods(text: str, now: datetime) -> list[Period]:
    """Return the periods that the text names, in order, as read on `now`'s own calendar day.

    A date without a year, or a bare weekday, is the latest such day, unless the words before it
    speak of the future.
    """
    found = []
    for match in _any_form().finditer(text):
        pattern, read = _form(str(match.lastgroup))
        parts = pattern.match(text, match.start())
        assert parts is not None
        try:
            start, end = read(parts, now.date())
        except (ValueError, OverflowError, KeyError):  # Such as 31 June.
            continue
        found.append(Period(match[0], start, end, not parts.groupdict().get("year")))
    return found


def spell(day: date) -> str:
    """Return a date in a form that reads the same in every locale."""
    return f"{day.day} {MONTHS[day.month - 1][:3].title()} {day.year}"


def _months(year: int, month: int, count: int = 1) -> Days:
    """`month` may lie outside 1 to 12."""
    first, after = (date(year + (m - 1) // 12, (m - 1) % 12 + 1, 1) for m in (month, month + count))
    return first, after - timedelta(1)


def _days(today: date, first: int, last: int) -> Days:
    return today + timedelta(first), today + timedelta(last)


def _direction(match: Match) -> int:
    """-1 for the one before now, 1 for the one after, 0 for the latest up to now."""
    if step := _STEPS.get((match.groupdict().get("step") or "").lower()):
        return step
    before = match.string[max(match.start() - _TENSE_REACH, 0) : match.start()]
    return int(bool(_future().search(before)))


def _yearly(match: Match, today: date, in_year: Callable[[int], Days]) -> Days:
    if match["year"]:
        return in_year(int(match["year"]))
    options = [in_year(today.year + offset) for offset in (-2, -1, 0, 1)]
    step = (match.groupdict().get("step") or "").lower()
    if step == "this":
        return options[1] if options[1][1] >= today else options[2]
    if _direction(match) > 0:
        return next(days for days in options if days[0 if step else 1] >= today)
    return next(days for days in reversed(options) if days[1 if step else 0] <= today)


def _calendar_day(match: Match, today: date) -> Days:
    name, day = match["month"].lower(), int(match["day"])
    month = int(name) if name.isdigit() else _MONTH_NUMBERS[name[:3]]
    if not match["year"] and (month, day) == (2, 29):  # The end of February, in any year.
        return _yearly(match, today, lambda year: (_months(year, 2)[1],) * 2)
    return _yearly(match, today, lambda year: (date(year, month, day),) * 2)


def _month(match: Match, today: date) -> Days:
    month = _MONTH_NUMBERS[match["month"][:3].lower()]
    return _yearly(match, today, lambda year: _months(year, month))


def _season(match: Match, today: date) -> Days:
    return _yearly(match, today, lambda year: _months(year, _SEASONS[match["season"].lower()], 3))


def _year(match: Match, today: date) -> Days:
    return _months(int(match["year"]), 1, 12)


def _near_day(match: Match, today: date) -> Days:
    away = _DAYS_AWAY[match[0].lower()]
    return _days(today, away, away)


def _weekday(match: Match, today: date) -> Days:
    ahead = (WEEKDAYS.index(match["weekday"].lower()) - today.weekday()) % 7
    away = {1: ahead or 7, -1: ahead - 7, 0: ahead and ahead - 7}[_direction(match)]
    if (match["step"] or "").lower() == "this":
        away = ahead
    return _days(today, away, away)


def _calendar_unit(match: Match, today: date) -> Days:
    step, unit = _STEPS[match["step"].lower()], match["unit"].lower()
    if unit == "year":
        return _months(today.year + step, 1, 12)
    if unit == "month":
        return _months(today.year, today.month + step)
    monday = 7 * step - today.weekday()
    return _days(today, monday + (5 if unit == "weekend" else 0), monday + 6)


def _count(match: Match) -> int:
    word = (match["count"] or "a").lower().removeprefix("a ")
    return int(word) if word.isdigit() else _COUNTS.get(word) or _VAGUE_COUNTS[word]


def _lately(match: Match, today: date) -> Days:
    return _days(today, -_count(match) * _UNIT_DAYS[match["unit"].lower()], 0)


def _away(match: Match, today: date) -> Days:
    unit, count = match["unit"].lower(), _count(match)
    count *= -1 if match[0].lower().endswith(("ago", "back")) else 1
    if unit == "year":
        return _months(today.year + count, 1, 12)
    if unit == "month":
        return _months(today.year, today.month + count)
    vague = match["count"].lower().removeprefix("a ") in _VAGUE_COUNTS
    away, slack = count * _UNIT_DAYS[unit], 3 if unit == "week" else int(vague)
    return _days(today, away - slack, away + slack)


_MONTH = f"(?P<month>{'|'.join(MONTHS)}|(?:sept|{'|'.join(_MONTH_NUMBERS)})\\b)"
_DAY = r"(?P<day>[0-3]?\d)(?:st|nd|rd|th)?"
_YEAR = r"(?P<year>(?:19|20)\d\d)"
_STEP = "(?P<step>this past|this coming|last|this|next)"
_COUNT = f"(?P<count>\\d{{1,3}}|(?:a )?(?:couple of|couple|few)|several|{'|'.join(_COUNTS)})"
_UNIT = "(?P<unit>day|week|month|year)s?"
_SEASON = f"(?P<season>{'|'.join(_SEASONS)})"
_AFTER_PREPOSITION = "(?:(?<=\\bin )|(?<=\\bof )|(?<=since )|(?<=until )|(?<=during )|(?<=early ))"

# Where two forms start at the same word, the earlier one wins.
_FORMS: tuple[tuple[str, Callable[[Match, date], Days]], ...] = (
    (rf"{_YEAR}[-/](?P<month>\d\d?)[-/](?P<day>\d\d?)", _calendar_day),
    (rf"{_DAY}\.(?P<month>\d\d?)\.{_YEAR}", _calendar_day),
    (rf"{_DAY} (?:of )?(?!(?-i:may) [a-z]){_MONTH}(?:,? ?{_YEAR})?", _calendar_day),
    (rf"{_MONTH}\.? (?:the )?{_DAY}(?:(?:, ?| ){_YEAR})?", _calendar_day),
    (rf"{_MONTH},? (?:of )?{_YEAR}", _month),
    (rf"(?:{_STEP} (?!(?-i:may))|{_AFTER_PREPOSITION}){_MONTH}(?P<year>)", _month),
    (rf"{_SEASON} (?:of )?{_YEAR}", _season),
    (rf"(?:{_STEP} |(?<=\bin )|(?<=\bin the )|(?<=during the )){_SEASON}(?P<year>)", _season),
    (rf"{_AFTER_PREPOSITION}{_YEAR}", _year),
    ("|".join(_DAYS_AWAY), _near_day),
    (rf"(?<!every )(?:{_STEP} )?(?P<weekday>{'|'.join(WEEKDAYS)})", _weekday),
    (rf"(?:the (?:past|last)|past|last(?= \w+ \w+s\b)) (?:{_COUNT} )?{_UNIT}(?! of\b)", _lately),
    (rf"{_STEP} (?P<unit>weekend|week|month|year)(?! of\b)", _calendar_unit),
    (rf"{_COUNT} {_UNIT} (?:ago|back|from now)", _away),
)


@cache
def _form(name: str) -> tuple[re.Pattern[str], Callable[[Match, date], Days]]:
    pattern, read = _FORMS[int(name[1:])]
    return re.compile(rf"(?:{pattern})\b", re.IGNORECASE | re.ASCII), read


@cache
def _any_form() -> re.Pattern[str]:
    unnamed = (re.sub(r"\?P<\w+>", "?:", pattern) for pattern, _ in _FORMS)
    forms = "|".join(f"(?P<f{n}>{pattern})" for n, pattern in enumerate(unnamed))
    return re.compile(rf"\b(?=\w)(?:{forms})\b", re.IGNORECASE | re.ASCII)


@cache
def _future() -> re.Pattern[str]:
    ahead = r"will|going to|gonna|plan(?:s|ning)?|due|until|by|upcoming|scheduled|need to|have to"
    return re.compile(rf"(?:['’]ll|\b(?:{ahead}))\b[^.!?]*$", re.IGNORECASE)
