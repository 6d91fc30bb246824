from datetime import datetime

import pytest

from athena_core.text.dates import expiry

WEDNESDAY = datetime.fromisoformat("2025-06-11T15:30+02:00")


@pytest.mark.parametrize(
    ("text", "end"),
    [
        ("I'm living in Lisbon for the next two weeks", "2025-06-25T15:30"),
        ("I've moved to Lisbon for the next 10 days", "2025-06-21T15:30"),
        ("I'm in Lisbon for a month", "2025-07-11T15:30"),
        ("no emojis for a week pls", "2025-06-18T15:30"),
        ("I'm on antibiotics for five more days", "2025-06-16T15:30"),
        ("Answer in French for the next hour", "2025-06-11T16:30"),
        ("Until Friday, keep your answers short", "2025-06-14"),
        ("im off work til fri", "2025-06-14"),
        ("I'm booked until next Monday", "2025-06-17"),
        ("I'm away till the 14th", "2025-06-15"),
        ("I'm away till the 3rd, so no meetings", "2025-07-04"),
        ("I'm away until Friday the 20th", "2025-06-21"),
        ("I'm away until Friday 20 June", "2025-06-21"),
        ("I'm away until the 2nd of July", "2025-07-03"),
        ("I'm away until July 2", "2025-07-03"),
        ("I'm on leave from 1 July until 9 August 2025", "2025-08-10"),
        ("I'm on a diet through March", "2026-04-01"),
        ("Use the staging server until the end of the month", "2025-07-01"),
        ("Use the staging server until the end of August", "2025-09-01"),
        ("Be brief until tomorrow", "2025-06-13"),
        ("Call me Captain for the rest of the week", "2025-06-16"),
        ("Reply in Spanish this week only", "2025-06-16"),
        ("I'm working from home today", "2025-06-12"),
        ("Just for today, always answer in rhyme", "2025-06-12"),
        ("I broke my wrist, so I'm typing slowly this month", "2025-07-01"),
    ],
)
def test_a_temporary_statement_ends_when_it_says(text, end):
    assert expiry(text, WEDNESDAY) == datetime.fromisoformat(end).replace(tzinfo=WEDNESDAY.tzinfo)


@pytest.mark.parametrize(
    "text",
    [
        "I've lived here for two years",
        "I've been vegan for a month",
        "been vegan for a month",
        "I lived in Rome for a year",
        "I'm a nurse for ten years",
        "I'm vegan for a month now",
        "I run for an hour",
        "I'm in Spain for a month every summer",
        "I'm going to Spain for two weeks",
        "I'm in Spain for two weeks in August",
        "I'm here for a few days",
        "I'm here for a week or two",
        "I didn't know until Friday",
        "I work Monday through Friday",
        "I'm usually broke until the 25th",
        "Take the stairs up to the 14th floor",
        "I'm away until next Friday",
        "I'm away until 10 June",
        "I'm away until 1 May 2020",
        "I'm away until 31 June",
        "Keep it short until I say otherwise",
        "I moved to Porto today",
        "I start a new job today",
        "From today, use metric units",
        "I'm 36 today",
        "I still play chess today",
        "Help me prepare for the next day",
        "Write notes for an hour long talk",
        "I work at USA Today",
        "Always put today's date on top",
        "My exam is on Friday",
        "I'm in Rome until Friday and in Bari until Sunday",
    ],
)
def test_anything_less_than_sure_has_no_end(text):
    assert expiry(text, WEDNESDAY) is None


def test_a_month_from_the_31st_ends_on_the_last_day_of_a_shorter_month():
    assert expiry("I'm away for a month", datetime(2025, 1, 31)) == datetime(2025, 2, 28)


def test_an_end_beyond_the_calendar_is_none():
    assert expiry("I'm away for the next two weeks", datetime(9999, 12, 30)) is None
