from datetime import datetime

import pytest

from athena_core.text.dates import periods

WEDNESDAY = datetime.fromisoformat("2024-04-10T00:30+09:00")


@pytest.mark.parametrize(
    ("text", "label"),
    [
        ("Yesterday", "9 Apr 2024"),
        ("the day after tomorrow", "12 Apr 2024"),
        ("last Wednesday", "3 Apr 2024"),
        ("I saw her on Friday", "5 Apr 2024"),
        ("I'll see her on Friday", "12 Apr 2024"),
        ("last week", "1 Apr 2024 to 7 Apr 2024"),
        ("last weekend", "6 Apr 2024 to 7 Apr 2024"),
        ("next month", "May 2024"),
        ("five months ago", "November 2023"),
        ("in the past two weeks", "27 Mar 2024 to 10 Apr 2024"),
        ("a couple of years ago", "2022"),
        ("we met in June", "June 2023"),
        ("we are going to marry in June", "June 2024"),
        ("last winter", "1 Dec 2023 to 29 Feb 2024"),
        ("on 29 February", "29 Feb 2024"),
        ("the 3rd of May, 2021", "3 May 2021"),
        ("Sept. 5 2020", "5 Sep 2020"),
        ("2022-01-05", "5 Jan 2022"),
        ("29.12.2023", "29 Dec 2023"),
        ("since 2019", "2019"),
        ("my 30 June deadline", "30 Jun 2024"),
        ("what did I do on 30 June?", "30 Jun 2023"),
        ("twenty-one days ago", "20 Mar 2024"),
        ("1.5 years ago", "October 2022"),
        ("my exam is on Friday", "12 Apr 2024"),
        ("the last Friday of March", "March 2024"),
    ],
)
def test_a_phrase_names_its_days(text, label):
    assert [period.label for period in periods(text, WEDNESDAY)] == [label]


@pytest.mark.parametrize(
    "text",
    [
        "this may help",
        "all 5 may fail",
        "we march on",
        "31 June 2020",
        "order 2019",
        "every Tuesday",
        "the last day of term",
    ],
)
def test_other_words_name_no_days(text):
    assert periods(text, WEDNESDAY) == []


def test_only_a_phrase_without_a_year_is_relative():
    named = periods("in March, and on 5 May 2023", WEDNESDAY)

    assert [(p.phrase, p.relative) for p in named] == [("March", True), ("5 May 2023", False)]
