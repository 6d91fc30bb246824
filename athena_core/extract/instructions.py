"""Reads standing instructions from what a user writes.

A wrong pin would follow the user into every later prompt, so a sentence must have the grammar of a
request and either say that it lasts or be general in what it asks. The grammar is English, and
lives in `standing/`.
"""

from collections.abc import Iterable
from dataclasses import replace
from itertools import pairwise

from athena_core.extract.standing.matters import gist, mentioned
from athena_core.extract.standing.pasted import Sentence, own_sentences
from athena_core.extract.standing.phrasebook import find, has_marker, opens, plain, skip, without
from athena_core.extract.standing.requests import (
    first_request,
    is_about_style,
    is_marked,
    may_ask,
    sets_task,
)
from athena_core.extract.standing.signs import is_general
from athena_core.ids import stable_id
from athena_core.knowledge.instructions import EVERY, Directive
from athena_core.records import Instruction, Message

LONGEST_MESSAGE = 4000  # Of a longer one, mostly pasted, only the first paragraph is read.
LONGEST_SENTENCE = 500
LONGEST_CORRECTION = 160  # In a longer message, a request must say that it lasts.


def directives(message: Message) -> list[Directive]:
    """Return the instructions that a user's message gives or takes back, in order."""
    text = message.safe_text
    weighed = len(text) <= LONGEST_CORRECTION and may_ask(text)
    if len(text) > LONGEST_MESSAGE:
        text = text[: max(text.find("\n\n", 0, LONGEST_MESSAGE), 0)]
    if message.imported or not (weighed or has_marker(text)):
        return []
    said = [s for s in own_sentences(text) if len(s.text) <= LONGEST_SENTENCE]
    return [
        replace(
            _withdrawal(words) or directive(words, source="", at=0, agent=None),
            source=message.id,
            at=message.at.timestamp(),
            agent=message.agent,
            conversation=message.conversation if _ends_with_conversation(words, said) else None,
        )
        for words in _instructing(said, weighed=weighed)
    ]


def directive(text: str, *, source: str, at: float, agent: str | None) -> Directive:
    """Pin the text, whatever its grammar."""
    if len(text) > LONGEST_SENTENCE:  # Too long to be about one matter.
        return Directive(
            source=source, at=at, text=text, agent=agent, subject=stable_id("text", text)
        )
    meaning = gist(plain(text.replace(". ", "; ")))
    return Directive(
        source=source,
        at=at,
        text=text,
        agent=agent,
        subject=_joined(meaning.subject),
        value=_joined(meaning.value),
        negative=meaning.negative,
        rejects=_joined(meaning.rejects),
        compound=meaning.compound,
    )


def unpin(instruction: Instruction, *, at: float) -> Directive:
    """End the instruction, even one that is dated after `at`."""
    return Directive(source="", at=max(at, instruction.at.timestamp()), unpins=instruction.id)


def _instructing(said: list[Sentence], *, weighed: bool) -> list[str]:
    """Return the words of each instruction or withdrawal, which may lean on the sentence before."""
    forms = [sentence.form for sentence in said]
    found: list[str] = []
    standing = listing = False
    for n, (before, sentence) in enumerate(pairwise([Sentence("", ""), *said])):
        follows, standing = standing, False
        text, form = sentence
        marked = has_marker(text)
        if not (marked or weighed or follows or listing) or _is_question(sentence):
            continue
        if marked and opens("<announcement>", form):
            listing = True
        elif marked and _withdrawal(text):
            found.append(text)
        elif marked and is_marked(form):
            found.append(text)
            standing = True
        elif listing and first_request(form) and not sets_task(form):
            found.append(text)
        elif follows and is_about_style(form) and not any(map(_asks_for_work, said)):
            standing = True
            if gist(before.form).negative and not gist(form).negative:
                found[-1] += f" {text}"  # "Don't do this. Do that." is one instruction.
            else:
                found.append(text)
        elif weighed and may_ask(text) and is_general(form, forms[:n], forms[n + 1 :]):
            standing = True
            leans = n and not follows and find("<leaning>", form)  # "Keep them short."
            found.append(f"{before.text} {text}" if leans else text)
    return found


def _is_question(sentence: Sentence) -> bool:
    return sentence.text.endswith("?") and not find("<asking>, please, ok, okay", sentence.form)


def _asks_for_work(sentence: Sentence) -> bool:
    return _is_question(sentence) or (sets_task(sentence.form) and not is_marked(sentence.form))


def _withdrawal(text: str) -> Directive | None:
    """Read "you can stop doing that", "forget the rule about dates" and their like."""
    rest, negative = skip("<opening>", plain(text)), None
    if find("<once>", rest):
        return None
    if opens("<dropping> <all_rules>$", rest):
        return Directive(source="", at=0, unpins=EVERY)
    if lead := opens("<releasing>, <not_needed>(?= .* <any_more>)", rest):
        negative = None if find("<that>", rest) else False
    elif lead := opens("(stop|quit|do not)(?= <that>)", rest):
        negative = False  # After a ban, this is a complaint that the ban was broken.
    elif lead := opens("<allowing>", rest):
        negative = True
    elif not (lead := opens("<dropping>(?= <rule>)", rest)):
        return None
    target = rest[lead.end() + 1 :].partition(" , ")[0]
    named = mentioned(without("<rule_word>", target))
    # Nobody asks for a nuisance, so "you can stop apologising" is a new instruction.
    if opens("<nuisance>", target) or not (named or opens("<that>, <rule>", target)):
        return None
    return Directive(source="", at=0, subject=_joined(named), negative=negative)


def _ends_with_conversation(text: str, said: list[Sentence]) -> bool:
    """One that names no span takes its message's, and a game's rules end with the game."""
    own, forms = plain(text), [sentence.form for sentence in said]
    if find("<this_chat>", own):
        return True
    return any(find("<role_play>", form) for form in forms if form != own) or (
        not find("<lasting>", own) and any(find("<this_chat>", form) for form in forms)
    )


def _joined(terms: Iterable[str]) -> str:
    return " ".join(sorted(terms))
