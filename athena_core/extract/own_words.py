"""What a person says themselves, as against what they quote or paste.

The reader mostly tells the two apart, but it sees a few sentences at a time, and an instruction
that it took from a pasted mail would be in every later prompt. So these rules have the last word.
"""

import re
from collections.abc import Sequence

from athena_core.readings import Clause

LONGEST = 3000  # A longer message is a paste with a few words before or after it.
MARGIN = 600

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
          | (?!note(?:[ ]to[ ](?:my)?self)?:)(?:{_MATERIAL}|{_HANDLING})\b[^\n.:]{{0,40}}:(?!//|\d))
      | (?:sent|wrote|texted|posted|forwarded|messaged|replied)\b[^\n.]{{0,60}}\n
      | {_HANDLING}\ (?:this|these|the\ following|the\ \w+\ below)\b)
"""
_TAKEN_BACK = r"""(?x)
    \W*(?:(?:lol|ha|haha|ok|okay)\W+)?
    (?:(?:just|only)\ (?:kidding|joking)|jk|not\ really|as\ if|i\ wish)\W*$
"""
_OFF_THE_RECORD = r"""(?ix)
    (?:^|[.,!?]\ )\W*(?:(?:ok|okay|so|also|btw|and|but|please|pls|plz)\W+)*
    (?:(?:don['’]?t|do\ not|never)\ (?:save|remember|store|record|log|keep)\ (?:this|that)
       (?=\W*(?:but|though|tho|please|pls)\b|\ ?[,:;.-])
     | off\ the\ record)\W*(?:but\b)?
"""
# What came before this was pasted.
_PASTE_ENDED = rf"""(?mx)
    ^[ \t]*(?:(?:best|kind|warm)\ )?(?:regards|sincerely|best|cheers|thanks|thank\ you),
    [ \t]*\n\s*\w
  | \b(?:the\ above|{_MATERIAL}\ above)\b
  | \n[^\n]{{0,60}}\b(?:this|that)\ (?:\w+\ )?{_MATERIAL}\b[^\n]{{0,60}}\s*+\Z
"""


def readable_parts(text: str) -> list[str]:
    """Return what is worth reading of a message: all of it, or the paragraphs at its ends."""
    if "```" in text:
        text = re.sub(r"(?s)```.*?(?:```|\Z)", "\n", text)
    if len(text) <= LONGEST:
        return [text]
    head, tail = text[:MARGIN], text[-MARGIN:]
    # Only whole paragraphs, or failing that whole sentences, so that none is misread.
    first = head.partition("\n\n")[0] if "\n\n" in head else head[: head.rfind(". ") + 1]
    last = tail.rpartition("\n\n")[2] if "\n\n" in tail else tail.rpartition(". ")[2]
    return [first, last]


def off_the_record(text: str) -> str | None:
    """Return what a message confides after words such as "don't save this", if it has them."""
    found = re.search(_OFF_THE_RECORD, text[:MARGIN])
    return text[found.end() :] if found and text[found.end() :].strip() else None


def guarded(clauses: Sequence[Clause], text: str) -> list[Clause]:
    """Return the clauses that start in the writer's own words."""
    if not clauses:
        return []
    if len(text) > LONGEST:
        own_until = len(text[:MARGIN].partition("\n\n")[0])
        text = f"{text[:MARGIN]}\n{text[-MARGIN:]}"
    else:
        own_until = len(text)
    bare = unquoted(text)
    lower = bare.replace("İ", "I").lower()  # The one letter that would change its length.
    begins = re.search(_PASTE_BEGINS, lower)
    ended = ("\n" in lower or "above" in lower) and re.search(_PASTE_ENDED, lower)
    is_set_apart = bool(ended) or bool(begins and re.search(r"[:\n]", lower[begins.start() :]))
    # "Summarise these in three lines from now on" starts as a paste does, and none follows.
    paste = begins.start() + (not is_set_apart) if begins else len(text)
    if ended and paste > ended.start():
        paste = 0

    def is_own(clause: Clause) -> bool:
        start = text.find(clause.text)
        if start >= 0 and not bare[start : start + len(clause.text)].strip("_ .\n"):
            return False
        if re.match(_TAKEN_BACK, lower[start + len(clause.text) :]) and clause.kind != "unsure":
            return False
        if clause.kind in ("instruction", "withdrawal", "forget"):
            return 0 <= start < min(paste, own_until)
        # "Got a letter from the clinic, I have diabetes" only sounds like a paste.
        is_cut_short = clause.kind == "unsure" and start + len(clause.text) > paste
        return not is_set_apart or (start < paste and not is_cut_short)

    return list(filter(is_own, clauses))


def unquoted(text: str) -> str:
    """Return the text with underscores for its quotations and code, so that offsets stay valid."""
    return re.sub(_ENCLOSED, lambda quote: "_" * len(quote[0]), text)
