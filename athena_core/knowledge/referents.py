"""Which statements a request to forget means. People seldom name a matter in its own words.

One regression finds the likeliest statement, and another the rest of its matter.
"""

import re
from collections.abc import Sequence, Set
from pathlib import Path

from athena_core.knowledge.runs import Run
from athena_core.models.regression import chance, log_odds
from athena_core.readings import Clause
from athena_core.text.lexicon import SMALL_TALK
from athena_core.text.terms import terms

WEIGHTS_FILE = Path(__file__).with_name("referents.json")

# Log-odds. To hide a statement can be undone, and to send it cannot.
MAY_BE_MEANT = -2.0  # Enough for the likeliest, if no message is known to be meant.
MEANT = 1.0
SAME_MATTER = 0.25
_NEAREST = 40  # Statements that are weighed, of those closest to the request.
_USUAL_BEST = 0.45  # A cosine. To be the best of very few statements says little.
_REQUESTING = frozenset(
    terms(
        """forget delete erase wipe remove scrub scratch drop keep save store remember record memory
        please pls said told mentioned wrote shared earlier ever thing stuff bit part anything
        everything last message actually dont never mind want like know ignore stop"""
    )
)
_ABOUT = re.compile(r"(?i)\babout ([^,.;!?]{1,25})(?:[,.;!?]|$)")


def named_in(request: Clause) -> frozenset[str]:
    """Return the terms by which a request names its matter."""
    about = _ABOUT.search(request.text)
    # With no vector to go by, any of its words may name it.
    wordings = (about[1] if about else "", request.value, "" if request.vector else request.text)
    return next(filter(None, (frozenset(terms(w)) - _REQUESTING for w in wordings)), frozenset())


def referents(request: Run, runs: Sequence[Run], known: Set[int]) -> list[Run]:
    """Return the statements that are meant. `known` numbers the messages that surely are."""
    named = named_in(request.clause)
    odds = {
        run: log_odds(WEIGHTS_FILE, "named", features)
        for run, features in named_features(request, runs).items()
    }
    cited = (run for run in odds if run.statements[-1].number in known)
    quoted = [run for run in cited if not named or run.terms & named]
    best = max(quoted or odds, key=odds.__getitem__, default=None)
    if not best or (not quoted and odds[best] < (MEANT if known else MAY_BE_MEANT)):
        return []
    others = {run: matter_features(run, odds[run], best) for run in odds if run is not best}
    rest = (run for run in others if chance(WEIGHTS_FILE, "matter", others[run]) >= SAME_MATTER)
    rivals = (run for run in odds if odds[run] >= MEANT)
    return list(dict.fromkeys([best, *quoted, *rivals, *rest]))


def named_features(request: Run, runs: Sequence[Run]) -> dict[Run, dict[str, float]]:
    """Return the evidence that a request means each of the statements that are most like it."""
    named, follows = named_in(request.clause), request.statements[0].follows
    cosines = {run: float(run.topic @ request.topic) for run in runs}
    best = max([_USUAL_BEST, *cosines.values()])
    nearest = sorted(
        runs, key=lambda run: -cosines[run] - bool(run.terms & named) - (follows in run.sources)
    )
    return {
        run: {
            "bias": 1,
            "cosine": cosines[run],
            "below the best cosine": best - cosines[run],
            "cosine of their uses": float(run.use @ request.use),
            "same concern": float(run.concerns @ request.concerns),
            "share of the named terms": len(run.terms & named) / (len(named) or 1),
            "secrecy": run.secrecy,
            "follows at once": follows in run.sources,
            "follows at once, and names nothing": follows in run.sources and not named,
        }
        for run in nearest[:_NEAREST]
        if run.clause.vector
    }


def matter_features(run: Run, odds: float, best: Run) -> dict[str, float]:
    """Return the evidence that a statement is meant too, given its own odds and the likeliest."""
    said, other = run.statements[0], best.statements[0]
    is_adjacent = said.follows in best.sources or other.follows in run.sources
    return {
        "bias": 1,
        "log-odds that it is named": odds,
        "cosine": float(run.topic @ best.topic),
        "same message": said.source == other.source,
        "next message, and private": is_adjacent and run.is_private,
        "shares a name": not run.names.isdisjoint(best.names),
        "shares a term": bool(run.terms & best.terms - SMALL_TALK),
        "both are secret": run.secrecy * best.secrecy,
        "same facet": run.clause.facet == best.clause.facet,
    }
