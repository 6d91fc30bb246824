"""Converts the notes of format 1, in a store or an export, to those of today."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from typing import Any

from athena_core.notes import USER, Alias, Directive, Note, Override, Promotion, Statement
from athena_core.readings import Clause
from athena_core.storage.codec import within_calendar
from athena_core.text.secrets import mask

Fields = Mapping[str, Any]

_FACETS = {"has condition": "health", "takes": "health", "allergic to": "diet", "diet": "diet"}


def upgraded(old: Iterable[tuple[str, Fields]], numbers: Mapping[str, int]) -> list[Note]:
    """Return one user's notes, given each one's class name and fields, and messages' numbers."""
    kinds: defaultdict[str, list[Fields]] = defaultdict(list)
    for kind, fields in old:
        kinds[kind].append({**fields, "text": mask(fields["text"])} if "text" in fields else fields)
    promoted = {fields["chain"] for fields in kinds["Promotion"]}
    ended = list(_endings(kinds["Claim"]))
    correcting = {id(new) for _, new in ended}
    # Format 1 listed "I am not a vegan" only if it ended something.
    claims = [c for c in kinds["Claim"] if not c.get("denial") or id(c) in correcting]
    worded = {
        (c["source"], c["text"]): c for c in sorted(claims, key=lambda c: not c.get("denial"))
    }
    notes: list[Note] = [
        *map(_fact, worded.values()),
        *(
            Override(source=old["source"], at=new["at"], text=old["text"], by=new["source"])
            for old, new in ended
            if old["source"] != new["source"]
        ),
        *(
            Promotion(source=source, at=0.0)
            for source in dict.fromkeys(c["source"] for c in claims if c.get("chain") in promoted)
        ),
        *(_task(fields, Clause("todo", fields["text"])) for fields in kinds["Opening"]),
        *(_task(f, Clause("done", f"{f['action']} {f['matter']}")) for f in kinds["Resolution"]),
        *(Alias(**_without_chain(fields)) for fields in kinds["Alias"]),
        *(
            Directive(**_without_chain(f), origin="extractor" if f["source"] else "caller")
            for f in kinds["Directive"]
        ),
    ]
    return [
        replace(note, number=numbers.get(note.source, -1), at=within_calendar(note.at))
        for note in notes
    ]


def _fact(claim: Fields) -> Statement:
    subject, value, kind = claim["subject"], claim["value"], claim.get("value_kind")
    is_own = claim.get("own", False)
    names = [] if is_own else [(subject, claim["subject_kind"])]
    clause = Clause(
        "fact",
        claim["text"],
        value,
        subject="" if is_own else subject,
        predicate=claim["predicate"],
        facet=_FACETS.get(claim["predicate"], ""),
        harm=2.0 if claim["predicate"] in _FACETS else 1.0,
        end=float(not claim.get("positive", True)),
        additive=True,  # What it ended is in overrides.
        names=tuple([*names, (value, kind)] if kind else names),
    )
    return Statement(
        source=claim["source"],
        at=claim["since"],
        clause=clause,
        speaker=subject if is_own and subject != USER else "",
        offset=claim.get("offset", 0),
        remembered=not claim.get("chain"),
    )


def _task(fields: Fields, clause: Clause) -> Statement:
    return Statement(source=fields["source"], at=fields["at"], clause=clause)


def _without_chain(fields: Fields) -> dict[str, Any]:
    return {name: value for name, value in fields.items() if name != "chain"}


def _endings(claims: list[Fields]) -> Iterator[tuple[Fields, Fields]]:
    """Yield each claim that a later one ended by the rules of format 1, with that one."""
    current: defaultdict[tuple[str, str], list[Fields]] = defaultdict(list)
    for new in sorted(claims, key=lambda claim: (claim["since"], claim["at"])):
        holding = current[new["subject"].casefold(), new["slot"]]
        yield from ((old, new) for old in holding if _ends(new, old))
        holding[:] = [*(old for old in holding if not _ends(new, old)), new]


def _ends(new: Fields, old: Fields) -> bool:
    if new["key"] == old["key"]:
        return bool(new.get("positive") != old.get("positive"))
    is_rival = new["source"] != old["source"] or not old.get("positive")
    is_peer = new.get("broad") == old.get("broad") and is_rival
    return bool(new.get("ends") == "all" or (new.get("ends") == "peers" and is_peer))
