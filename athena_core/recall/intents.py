"""Questions that ask about the memory as a whole, not for something in it."""

import re

_RESUME = re.compile(
    r"\b(?:(?:leave|left) (?:it |things )?off"
    r"|where (?:were|was|did|had) (?:we|i)(?: get to| stop\w*| up to)?\W*$"
    r"|pick (?:it |this |things )?(?:back )?up (?:where|from)|catch me up|what were we \w+ing"
    r"|(?:let.?s|can we|shall we) (?:continue|resume|carry on)|^(?:continue|resume)\W*$"
    r"|what(?:.s| is| was| do (?:we|i) have) (?:still |left )(?:open|pending|outstanding|to do)"
    r"|(?:anything|what.?s|what is) (?:still )?(?:open|pending|outstanding|unresolved)"
    r"|open (?:items|questions|points)|loose ends|(?:talk|discuss|do)\w* (?:about )?last time)",
    re.IGNORECASE,
)
_OVERVIEW = re.compile(
    r"\b(?:summari[sz]e|summary|recap|overview"
    r"|(?:did|have|had) we (?:decide|agree|discuss|conclude))",
    re.IGNORECASE,
)


def asks_to_resume(question: str) -> bool:
    """Tell whether the question is like "Where did we leave off?"."""
    return bool(_RESUME.search(question))


def asks_for_overview(question: str) -> bool:
    """Tell whether the question is like "What did we decide about the roof?"."""
    return bool(_OVERVIEW.search(question))
