"""Reads standing instructions from what a user writes.

A wrong pin would follow the user into every later prompt, so a sentence must have the grammar of a
request and a sign that it lasts. The phrases are English, and live in `standing/rules.toml`.
"""

from collections.abc import Iterable
from dataclasses import replace
from functools import cache
from itertools import pairwise

from athena_core.distill.standing.matters import gist, mentioned
from athena_core.distill.standing.pasted import Sentence, own_sentences
from athena_core.distill.standing.phrasebook import find, has_cue, opens, plain, skip, without
from athena_core.distill.standing.requests import is_about_style, is_standing, requests, sets_task
from athena_core.ids import stable_id
from athena_core.knowledge.instructions import EVERY, Directive
from athena_core.records import Instruction, Message

LONGEST_MESSAGE = 4000  # Of a longer one, mostly pasted, only the first paragraph is read.
LONGEST_SENTENCE = 500


def directives(message: Message) -> list[Directive]:
    """Return the instructions that a user's message gives or takes back, in order."""
    text = message.safe_text
    if len(text) > LONGEST_MESSAGE:
        text = text[: max(text.find("\n\n", 0, LONGEST_MESSAGE), 0)]
    if message.imported or not has_cue(text):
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
        for words in _instructing(said)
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


def _instructing(said: list[Sentence]) -> list[str]:
    """Return the words of each instruction or withdrawal, which may lean on the sentence before."""
    alone = cache(lambda: not any(map(_asks_for_work, said)))
    found: list[str] = []
    standing = listing = False
    for before, sentence in pairwise([Sentence("", ""), *said]):
        follows, standing = standing, False
        text, form = sentence
        if not (follows or listing or has_cue(f"{before.text} {text}")) or _is_question(sentence):
            continue
        if opens("<announcement>", form):
            listing = True
        elif _withdrawal(text):
            found.append(text)
        elif is_standing(form, alone=True) and (is_standing(form, alone=False) or alone()):
            found.append(text)
            standing = True
        elif listing and next(requests(form), None) and not sets_task(form):
            found.append(text)
        elif before.text and is_about_style(form) and alone():
            standing = follows
            if follows and gist(before.form).negative and not gist(form).negative:
                found[-1] += f" {text}"  # "Don't do this. Do that." is one instruction.
            elif follows:
                found.append(text)
            elif find("<grievance>", before.form):  # "Keep them short" needs its complaint.
                found.append(f"{before.text} {text}")
    return found


def _is_question(sentence: Sentence) -> bool:
    return sentence.text.endswith("?") and not find("<asking>, please, ok, okay", sentence.form)


def _asks_for_work(sentence: Sentence) -> bool:
    return _is_question(sentence) or sets_task(sentence.form)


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
