from datetime import datetime

import pytest

from athena_core.text.dates import sure_periods

WEDNESDAY = "2025-06-11T15:30+02:00"


def labels(text, at=WEDNESDAY):
    return [period.label for period in sure_periods(text, datetime.fromisoformat(at))]


@pytest.mark.parametrize(
    ("text", "label"),
    [
        ("Yesterday I ran a 10k", "10 Jun 2025"),
        ("it's tomorrow", "12 Jun 2025"),
        ("we fly the day after tomorrow", "13 Jun 2025"),
        ("My dentist appointment is on Friday", "13 Jun 2025"),
        ("I saw the dentist on Friday", "6 Jun 2025"),
        ("it broke last Friday", "6 Jun 2025"),
        ("it starts next Monday", "16 Jun 2025"),
        ("it broke last week", "2 Jun 2025 to 8 Jun 2025"),
        ("we're camping this coming weekend", "14 Jun 2025 to 15 Jun 2025"),
        ("twenty-one days ago", "21 May 2025"),
        ("1.5 years ago", "around December 2023"),
        ("I quit two weeks ago", "around 28 May 2025"),
        ("I moved in on 2 April", "2 Apr 2025"),
        ("I'm moving in August", "August 2025"),
        ("My party is on the last Friday in July", "July 2025"),
        ("we met last October", "October 2024"),
    ],
)
def test_an_expression_with_one_reading_is_dated(text, label):
    assert labels(text) == [label]


@pytest.mark.parametrize(
    "text",
    [
        "It is a week from Friday",
        "It is a week from tomorrow",
        "It was a week ago yesterday",
        "My party is on the last Friday of July",
        "I work at USA Today",
        "I love Last Week Tonight",
        "We watched Edge of Tomorrow",
        "I teach Saturday 10 AM sessions",
        "I'm usually free on Friday",
        "I'm at choir on Friday evenings",
        "My exam is on Wednesday",
        "My exam is next Friday",
        "It broke last Monday",
        "It's my last week at work",
        "I slept badly for the last week",
        "It was a few weeks ago",
        "It was two or three days ago",
        "It was 2-3 weeks ago",
        "It was over a year ago",
        "It was half a year ago",
        "It was two and a half years ago",
        "It was a year and 3 months ago",
        "It was 1,200 years ago",
        "We met last summer",
        "It feels like yesterday",
        "They are tomorrow's leaders",
        "In 2019 I was ill in March",
        "The Allies landed on June 6",
        "My flight is on Friday 14 June",
        'She wrote "see you tomorrow" on the card',
        "Why does `date -d yesterday` fail?",
        "Run clean(since=yesterday)",
        "Translate this: I arrived yesterday",
        "I'm tired today",
        "It was on 5 May 2023",
    ],
)
def test_an_expression_in_doubt_is_not_dated(text):
    assert labels(text) == []


@pytest.mark.parametrize(
    ("text", "at", "right"),
    [
        ("my scan is thurs 2nd april", "2026-03-10T09:00", ["2 Apr 2026"]),
        ("thurs 2nd april", "2026-03-10T09:00", []),
        ("i'm starting in march", "2025-01-15T09:00", ["March 2025"]),
        ("new job starting in march", "2025-01-15T09:00", []),
        ("my exam is tomorrow", "2025-01-15T01:00", []),
        ("it broke last week", "2025-06-15T12:00", []),
        ("it broke yesterday", "0001-01-01T12:00", []),
        ("I'm off on 5 May, or next year", "9999-12-31T12:00", []),
    ],
)
def test_what_is_sure_depends_on_when_it_is_said(text, at, right):
    assert labels(text, at) == right


def test_a_context_dates_only_what_is_sure(athena):
    said = athena.memory("ines", conversation="before")
    said.add({"role": "user", "content": "The dentist rang yesterday.", "at": WEDNESDAY})
    said.add({"role": "user", "content": "My kayak comes a week from Friday.", "at": WEDNESDAY})
    said.add(
        {"role": "assistant", "content": "Draft: the boiler broke yesterday.", "at": WEDNESDAY}
    )
    memory = athena.memory("ines", conversation="after")

    assert "[yesterday: 10 Jun 2025]" in memory.recall("When did the dentist ring?").text
    assert "a week from Friday.\n" in memory.recall("When does my kayak come?").text
    assert "the boiler broke yesterday.\n" in memory.recall("When did the boiler break?").text
