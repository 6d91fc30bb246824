"""The part of a message that its writer says, as against what they quote or paste."""

import re
from collections.abc import Iterator
from functools import cache
from typing import NamedTuple

from athena_core.extract.standing.phrasebook import plain
from athena_core.text.sentences import sentences

_MATERIAL = (
    "(?:e-?mails?|mail|messages?|texts?|letter|memo|note|notice|document|doc|article|post|page|"
    "passage|paragraph|sentences?|transcript|review|comment|ticket|thread|prompt|script|file|"
    "readme|policy|contract|manual|poem|lyrics|story|quote|excerpt|snippet|output|log|dm|sms)"
)
_HANDLING = (
    "(?:summari[sz]e|translate|proofread|rewrite|rephrase|paraphrase|edit|review|check|read|fix|"
    "correct|improve|analy[sz]e|explain|classify|(?:reply|respond) to|look at|(?:think|make) of)"
)
_ENCLOSED = r"""(?msx)
    ```.*?(?:```|\Z) | ~~~.*?(?:~~~|\Z) | \"\"\".*?(?:\"\"\"|\Z) | `[^`\n]*`
  | <(?P<tag>[\w-]+)[^<>\n]*>.*?</(?P=tag)> | <!--.*?(?:-->|\Z) | /\*.*?\*/
  | "[^"]*" | “[^“”]*(?:”|\Z) | «[^«»]*» | (?<!\w)['‘](?:[^'‘’]|(?<=\w)['’](?=\w))*+['’](?!\w)
  | ^[ \t]*(?:>|//|\#\ )[^\n]*
"""
# From here to the end, the words are someone else's.
_PASTE_BEGINS = rf"""(?mx)
    ^(?:[ \t*]*+(?:from|to|cc|subject|sent|date|fwd?|re)\**:\s
      | [^\w\n]*+(?:begin\ )?(?:forwarded|original)\ message
      | [ \t]*+(?:(?:dear\ [^\n,]{{1,40}}|(?:hi|hello|hey)\ (?:all|team|everyone|folks))[,:!]
          | (?:hi|hello|hey)\ (?!there)\w+,[ \t]*\n | -{{3}} | ={{3}}
          | (?:user|assistant|system|human|ai|customer|agent):\s))
  | \b(?=[a-z])(?:
        (?:got|received|found|sent|forwarded|pasted|pasting|here(?:\ is|['’]s|\ are)|below\ is)
        \ (?!your)(?:[\w'’]+\ ){{0,3}}(?:{_MATERIAL}\b|this\ from)
      | (?=[^:]{{0,60}}+:)(?:
            (?:from|by)\ (?:my|our|the|an?)\ [\w ]{{1,30}}:\s
          | (?:wrote|writes|said|says|reads?|saying|states?|replied|following|below
              |(?<!remember\ )this|sent(?:\ me)?)
            (?:\ (?:to\ me|me|us|this))?[ \t]*:
          | (?!note:)(?:{_MATERIAL}|{_HANDLING})\b[^\n.:]{{0,40}}:(?!//|\d))
      | {_HANDLING}\ (?:this|these|the\ following|the\ \w+\ below)\b)
"""
# What came before this was pasted.
_PASTE_ENDED = rf"""(?mx)
    ^[ \t]*(?:(?:best|kind|warm)\ )?(?:regards|sincerely|best|cheers|thanks|thank\ you),
    [ \t]*\n\s*\w
  | \b(?:the\ above|{_MATERIAL}\ above)\b
  | \n[^\n]{{0,60}}\b(?:this|that)\ (?:\w+\ )?{_MATERIAL}\b[^\n]{{0,60}}\s*+\Z
"""
_BEFORE_EXAMPLE = tuple(
    f"{words}:"
    for words in (
        "like this",
        "with",
        "with this",
        "with the following",
        "format",
        "order",
        "template",
    )
)
_compiled = cache(re.compile)


class Sentence(NamedTuple):
    """A sentence as written, and in its plain form with underscores for quotations and code."""

    text: str
    form: str


def own_sentences(text: str) -> Iterator[Sentence]:
    """Yield the sentences that are the writer's own. In doubt, a passage counts as pasted."""
    unquoted = _compiled(_ENCLOSED).sub(lambda quote: _blank(quote[0]), text)
    lower = unquoted.replace("İ", "I").lower()  # The one letter that would change its length.
    begins = _compiled(_PASTE_BEGINS).search(lower)
    ended = ("\n" in lower or "above" in lower) and _compiled(_PASTE_ENDED).search(lower)
    if ended and not (begins and begins.start() <= ended.start()):
        return
    end = 0
    for sentence in sentences(unquoted):
        start = unquoted.index(sentence, end)
        end = start + len(sentence)
        if begins and start > begins.start():
            return
        own = end
        if begins and end >= begins.end() and begins[0].rstrip().endswith(":"):
            own = begins.end()  # What follows the colon gives no orders, but may be an example.
        shown = end if unquoted.endswith(_BEFORE_EXAMPLE, 0, own) else own
        yield Sentence(re.sub(r"^[-•*] ", "", text[start:shown]), plain(unquoted[start:own]))


def _blank(quotation: str) -> str:
    """Keep the length, so that places stay valid, and a full stop that also ends the sentence."""
    return "_" * (len(quotation) - 1) + ("." if quotation[-2:-1] in (".", "!", "?") else "_")
