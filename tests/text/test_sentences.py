import pytest

from athena_core.text.sentences import sentences


@pytest.mark.parametrize(
    "expected",
    [
        ["Dr. Vale met J. R. Smith at 3 p.m. on Jan. 5.", "It rained."],
        ['He said "go!" and left.', "i stayed."],
        ["Take vitamin D.", "So do I.", "Why?"],
        ["1. Buy figs, e.g. dried ones.", "They cost 3.50."],
        ["I said no.", "We left at 5 p.m.", "Nobody minded."],
        ["我的猫叫豆包。", "它三岁。"],
    ],
)
def test_a_sentence_ends_at_its_mark_but_not_at_an_abbreviation(expected):
    assert sentences(" ".join(expected)) == expected


def test_a_line_break_always_ends_a_sentence():
    assert sentences("Ask the Dr.\n\n  then rest ") == ["Ask the Dr.", "then rest"]
