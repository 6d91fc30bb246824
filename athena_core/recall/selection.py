"""Chooses the part of the profile that a request is sent, and which private matters it may see."""

import math
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from athena_core.knowledge.fold import Fold
from athena_core.knowledge.runs import LIKELY, SECRET, Run
from athena_core.readings import Need
from athena_core.recall.chain_index import ChainIndex
from athena_core.recall.relevance import relevance
from athena_core.text.lexicon import SMALL_TALK

# Log-odds that a request needs a fact.
FOUND = -3.8
FADED_FOUND = -3.2  # From here a fact is sent even if its chain has faded.
ANSWERS = -2.0  # For a question about the past.
UNASKED = -0.5  # For a message that seems to need nothing.
BEARS = -4.5
HARMFUL_WITHIN = 3.0  # Of the best. A danger further off than this is not this request's.
MATCH_BONUS = 4.0  # For the fact in the passage that matches best.
HEAT_BONUS = 0.5
ME_BONUS=1
TAIL=-99
KEPT_BONUS = 0.7  # For a fact whose chain is promoted, or still warm.
USE_BONUS = 0.7  # Times the logarithm of its chain's strength.

HARMFUL = 1.4
# A private fact needs two kinds of evidence: that its facet bears on the request, and that the
# request needs this very fact. Their log-odds are added. A message has only the first.
PRIVATE_FOUND, SECRET_FOUND, PRIVATE_BEARS = -3.5, -1.0, 0.3
SURELY_SECRET = 0.7
ASKED = 1
SIBLING=99
UNSURE_TAIL=1
BEARING_WEIGHT = 0.3
_CHARACTERS_A_TOKEN = 3.5


@dataclass(frozen=True, slots=True)
class Audience:
    """Who asks, and for what."""

    need: Need
    terms: frozenset[str]
    speaker: str
    """The case-folded name of whoever asks; empty if they gave none."""
    user: str
    reads_a_team: bool = False
    """What an operator shares with a team, such as a price, is nobody's private matter."""

    @property
    def asks_what_is_known(self) -> bool:
        return self.chance("about_me") >= 0.5

    @property
    def asks_about_the_past(self) -> bool:
        return self.chance("lookup", "overview") >= 0.3

    def may_see(self, run: Run) -> bool:
        """Tell whether a statement may be sent. A private one must bear on the request."""
        if self.reads_a_team or not run.is_private:
            return True
        return self._is_speaker_of(run) and (self._asks_for(run) or self._needs(run))

    def may_find(self, run: Run) -> bool:
        """The same for words that matched. A question about the past finds all but a secret."""
        if self.may_see(run):
            return True
        is_about_the_past = self.asks_about_the_past or not self.need.kinds
        return (
            self._is_speaker_of(run)
            and is_about_the_past
            and (run.secrecy < SECRET or not self.need.kinds or bool(run.terms & self.terms - SMALL_TALK) or self._needs(run, ASKED))
        )

    def chance(self, *kinds: str) -> float:
        """Return the probability that the need is of one of some kinds."""
        return sum(chance for kind, chance in self.need.kinds.items() if kind in kinds)

    def _needs(self, run: Run, benefit: float = 0) -> bool:
        """Weigh the evidence that a private statement is needed against how secret it is."""
        bearing = self.need.facets.get(run.clause.facet, 0)
        if not run.clause.vector or not self.need.vector:
            return bearing >= PRIVATE_BEARS
        odds = float(relevance(run.use, np.array(bearing, np.float32), self.need))
        odds += BEARING_WEIGHT * math.log(max(bearing, 0.01) / max(1 - bearing, 0.01))
        # What is unsure is quoted whole, so its odds may be owed to its other words.
        secrecy = min(1, run.secrecy / SURELY_SECRET)
        return odds + benefit >= PRIVATE_FOUND + (SECRET_FOUND - PRIVATE_FOUND) * secrecy

    def _is_speaker_of(self, run: Run) -> bool:
        return self.speaker in ("", run.statements[0].speaker.casefold() or self.user)

    def _asks_for(self, run: Run) -> bool:
        """Tell whether the request names the statement or its value, or asks what is known."""
        value = run.value_terms - SMALL_TALK
        asked = self.terms - SMALL_TALK
        is_quoted = len(asked) > (run.secrecy >= SECRET) and asked <= run.terms
        is_named = is_quoted or 2 * len(value & asked) > len(value)
        return is_named or self.asks_what_is_known


class Choice(NamedTuple):
    """A fact, why it is offered, and the chance that the request needs it."""

    run: Run
    why: str
    chance: float


def visible_changes(
    changes: Mapping[Run, float], may_show: Callable[[Run], bool]
) -> list[Run] | None:
    """Return the changes to show with a statement, or None if a likely one is private."""
    shown = list(filter(may_show, changes))
    is_outdated = any(chance >= LIKELY and run not in shown for run, chance in changes.items())
    return None if is_outdated else shown


def profile_share(audience: Audience, budget: int) -> int:
    """Return how many tokens a request's profile may claim before the matching messages do."""
    if audience.asks_what_is_known:
        return budget
    lead = audience.chance("profile", "about_me") - audience.chance("lookup", "overview") / 2
    wanted = min(1.0, max(0.0, (lead - 0.06) / 0.2))
    return int(wanted * min(0.9 * budget, 200 + 0.5 * budget))


def choose_profile(
    fold: Fold,
    chains: ChainIndex,
    audience: Audience,
    matches: Mapping[int, float],
    *,
    share: int,
    now: float,
    fade_below: float,
) -> Iterator[Choice]:
    """Yield current facts, most wanted first.

    First comes what it would be harmful to miss, up to half of the share; then what bears on the
    request; then the rest by heat. `matches` has the score of each message that the ranking offers.
    """
    table = fold.profile
    if not table.runs or not audience.need.kinds:
        return
    if audience.chance("profile") < 0.9 and not audience.terms.isdisjoint(table.speaker_terms):
        return  # A question about one of the speakers is answered by their messages.
    numbers, harms = table.numbers, table.harms
    coldness = chains.coldness(numbers, now)
    heats = np.exp(-coldness)
    own_odds = relevance(table.uses, table.bearings(audience.need.facets), audience.need)
    starts = np.flatnonzero(np.diff(numbers, prepend=-1))
    beside = np.maximum.reduceat(own_odds, starts).repeat(np.diff(starts, append=len(numbers)))
    is_kept = table.promoted | (heats >= fade_below)
    odds = np.maximum(own_odds, beside - SIBLING) + HEAT_BONUS * heats + KEPT_BONUS * (is_kept - 1.0)
    odds += USE_BONUS * np.log(chains.strengths(numbers))
    for row in np.isin(numbers, list(matches)).nonzero()[0].tolist():
        odds[row] += MATCH_BONUS * matches[numbers[row]]
    is_about_me = audience.asks_what_is_known
    told: set[Run] = set()

    def offered(rows: np.ndarray, order: np.ndarray, why: str) -> Iterator[Choice]:
        for row in rows[order[rows].argsort(kind="stable")].tolist():
            run = table.runs[row]
            is_found = odds[row] >= FADED_FOUND or is_about_me
            if (
                run not in told
                and run.holds(now)
                and (is_found or is_kept[row])
                and audience.may_see(run)
                and (UNSURE_TAIL or why[:3]!="one" or run.clause.kind=="fact" or not run.clause.value)
            ):
                told.add(run)
                yield Choice(run, why, 1 / (1 + math.exp(-own_odds[row])))

    if is_about_me:
        yield from offered(np.arange(len(odds)), coldness / 1e6 - harms - ME_BONUS * is_kept, "part of the profile")
        return
    if not share:
        bar = ANSWERS if audience.asks_about_the_past else UNASKED
        yield from offered((odds >= bar).nonzero()[0], -odds, "a fact that bears on the request")
        return
    room = share / 2 * _CHARACTERS_A_TOKEN
    harmful = ((harms >= HARMFUL) & (odds >= max(FOUND, odds.max() - HARMFUL_WITHIN))).nonzero()[0]
    for choice in offered(harmful, -odds, "harmful to miss"):
        yield choice
        if (room := room - len(choice.run.text)) <= 0:
            break
    yield from offered((odds >= BEARS).nonzero()[0], -odds, "a fact that bears on the request")
    yield from offered((odds>=TAIL).nonzero()[0], coldness, "one of the hottest facts")
