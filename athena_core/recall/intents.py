"""What form of answer a question asks for, by its wording and by the extractor's reading."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from enum import Enum, auto

from athena_core.readings import Need
from athena_core.recall.outputs import error_lines
from athena_core.records import Message
from athena_core.text.lexicon import PLEASANTRIES
from athena_core.text.sentences import sentences
from athena_core.text.terms import terms, words

_SURE = 0.6  # From this probability the extractor's reading counts without any of the wordings.
_SURELY_A_TASK = 0.9  # As "write a summary for my CV" is.
_JUST_NOW = 4  # Messages.

_RESUME = re.compile(
    r"\b(?:(?:leave|left) (?:it |things )?off"
    r"|where (?:were|was|did|had) (?:we|i)(?: get to| stop\w*| up to)?\W*$"
    r"|pick (?:it |this |things )?(?:back )?up (?:where|from)|catch me up|what were we \w+ing"
    r"|(?:let.?s|can we|shall we) (?:continue|resume|carry on)|^(?:continue|resume)\W*$"
    r"|what(?:.s| is| was| do (?:we|i) have) (?:still |left )(?:open|pending|outstanding|to do)"
    r"|(?:anything|what.?s|what is) (?:still )?(?:open|pending|outstanding|unresolved)"
    r"|(?:left|what.?s) on my (?:to.?do )?list|open (?:items|questions|points)"
    r"|loose ends|(?:talk|discuss|do)\w* (?:about )?last time)",
    re.IGNORECASE,
)
_FOLLOW_UP = re.compile(
    r"(?i)\W*(?:\w+\W+){0,2}?(?:still (?:no\w*|the same|broken|failing|doesn.?t|won.?t|waiting)"
    r"|any (?:luck|news|updates?|progress)|same (?:error|problem|issue|thing)|no (?:luck|change)"
    r"|did(?:n.?t| not) (?:work|help))(?:\W+\w+){0,3}\W*$"
)
_SUMMARY = re.compile(
    r"(?i)\b(?:summari[sz]e|summary|recap|overview|what (?:happened|did (?:i|we) do) (?:on|in|last)"
    r"|(?:did|have|had) we (?:decide|agree|discuss|conclude|(?:talk|work)(?:ed)? (?:about|on)))"
)
_ORDER = re.compile(
    r"(?i)\b(?:(?:order|sequence) (?:in which|did|that|how) (?:i|we)|chronological(?:ly)?)\b"
)
_COUNT = re.compile(r"(?i)\b(?:how (?:many|much|often|long)|total|altogether)\b")
_ACROSS = re.compile(
    r"(?i)\b(?:have|did) (?:i|we) (?:mention|talk|discuss)|\bacross (?:all|my|our)"
)
_METHOD = re.compile(
    r"(?i)\bhow (?:did|have|has|had) (?:i|we|you|my|our)\b"
    r"|\bwhat (?:\w+ ){0,2}did you (?:advise|recommend|suggest)\b"
)
_OWN_PAST = re.compile(r"(?i)\b(?:(?:did|have|had|was) i|(?:what|when) (?:is|was) my)\b")
_ONE_ANSWER = re.compile(r"(?i)\W*(?:did|have|had|was|which|who|when|where|what (?:is|was))\b")
_ADVICE = re.compile(r"(?i)\b(?:should|best|help me|(?:can|could|would) i|you)\b")
_OURS = re.compile(r"(?i)\b(?:i|my|we|our|happened|so far|recap)\b")
_WITH_MATERIAL = re.compile(  # Then it is the material that is to be summarised, and not the past.
    r"(?is)^.{400}|\n.*\n|\b(?:below|following|attached|summari[sz]e (?:this|these|it))\b"
)

# Words for the overview itself and for the talk that it covers, which name no subject.
_FRAMING = re.compile(
    r"""(?ix)\b(?:
        (?:can|could|would|will)\ you | please | (?:give|tell|show)\ me | provide
      | (?:walk|take|talk)\ me\ through | list(?=\ (?:the|all|every|what|in)\b)
      | (?:an?\ )?(?:(?:comprehensive|complete|full|clear|brief|quick|short|detailed)\ )?
        (?:summary|recap|overview)(?:\ of)? | summari[sz]e | chronological(?:ly|\ order)?
      | (?:in\ (?:what\ |which\ )?|the\ (?=\w+\ in\ which))(?:order|sequence)(?:\ in\ which)?
      | (?:bring|brought)\ up | mention(?:ed)? | discuss(?:ed)? | talk(?:ed)?\ about | happened
      | (?:different|various)(?:\ (?:aspects|ways|things|topics))? | everything | so\ far
      | over\ time | evolved | progressed | (?:went|gone|going)(?=\W*$)
      | (?:(?:through(?:out)?|across|over|in|based\ on)\ )?(?:all\ )?(?:our|my|all)\ (?:\w+\ )?
        (?:conversations?|chats?|discussions|sessions)
      | (?:\d+|one|two|three|four|five|six|seven|eight|nine|ten)
        \ (?:items?|points?|bullets?|sentences?|lines?|words)
    )\b"""
)


class Form(Enum):
    """How a context is built."""

    MATCHES = auto()
    """The best passages whole, and then the key sentences of the rest."""
    METHOD = auto()
    """The same, with the gist of the replies to the best: "How did you help me plan the move?"."""
    STATEMENTS = auto()
    """The same, with as many of the user's own statements as fit, to add up or to compare."""
    SUMMARY = auto()
    """An outline of what the user said, with the gist of the replies."""
    ORDER = auto()
    """An outline of what the user said, with as many steps as fit."""


@dataclass(frozen=True, slots=True)
class Intent:
    """What a question asks for."""

    form: Form
    subject: str
    """What to search for: the question, less any words that only ask for an outline."""
    resumes: bool
    """It is like "Where did we leave off?"."""
    follows_up: bool
    """It is like "still nothing??", and makes no sense without an earlier matter."""
    error: str
    """Why the request's last tool call failed, if it did so just before the question."""

    @property
    def is_outline(self) -> bool:
        return self.form in (Form.SUMMARY, Form.ORDER)


def intent_of(question: str, need: Need, visible: Sequence[Message]) -> Intent:
    """Read a question, and the chat request that it is part of."""
    form = _form(question, need)
    subject = question
    if form in (Form.SUMMARY, Form.ORDER) or _ACROSS.search(question):
        parts = sentences(" ".join(_FRAMING.sub("", question).split()))
        subject = " ".join(filter(terms, parts))
    is_chatter = PLEASANTRIES.issuperset(words(question))
    follows_up = bool(need.kinds and _FOLLOW_UP.match(question)) or (
        need.kinds.get("resume", 0) >= _SURE and not is_chatter
    )
    results = [message for message in visible[-_JUST_NOW:] if message.role == "tool"]
    error = "\n".join(line[:400] for result in results[-1:] for line in error_lines(result))
    return Intent(form, subject, bool(_RESUME.search(question)), follows_up, error)


def _form(question: str, need: Need) -> Form:
    is_overview = need.kinds.get("overview", 0) >= _SURE
    if need.kinds.get("about_me", 0) >= 0.5 or _RESUME.search(question):
        return Form.MATCHES
    is_a_task = need.kinds.get("profile", 0) >= _SURELY_A_TASK or _WITH_MATERIAL.search(question)
    is_ours = is_overview or (_OURS.search(question) and not is_a_task)
    if is_ours and _ORDER.search(question):
        return Form.ORDER
    if is_ours and _SUMMARY.search(question):
        return Form.SUMMARY
    if _METHOD.search(question):
        return Form.METHOD
    is_count = _COUNT.search(question)
    if is_count and (is_overview or _ACROSS.search(question)):
        return Form.STATEMENTS
    is_own_past = _OWN_PAST.search(question) and not _ADVICE.search(question)
    if is_overview and not is_count and not _ONE_ANSWER.match(question):
        return Form.SUMMARY
    return Form.STATEMENTS if is_own_past or is_overview else Form.MATCHES
