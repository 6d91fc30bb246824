"""Chooses the part of the profile that a request is sent."""

import math
from collections.abc import Iterator, Mapping
from typing import NamedTuple

import numpy as np

from athena_core.knowledge.fold import Fold
from athena_core.knowledge.runs import Run
from athena_core.readings import HARMFUL
from athena_core.recall.audience import Audience
from athena_core.recall.chain_index import ChainIndex
from athena_core.recall.discretion import Discretion
from athena_core.recall.relevance import relevance

# Log-odds that a request needs a fact.
FOUND = -3.8
FADED_FOUND = -3.2  # From here a fact is sent even if its chain has faded.
ANSWERS = -2.0  # For a question about the past, and for a fact that holds only in part.
UNASKED = -0.5  # For a message that seems to need nothing.
BEARS = -4.5
MAY_BEAR = -5.5  # Below this a fact is not even sent to fill the share.
HARMFUL_WITHIN = 3.0  # Of the best. A danger further off than this is not this request's.
MATCH_BONUS = 4.0  # For the fact in the passage that matches best.
HEAT_BONUS = 0.5
DOUBT_PENALTY = 1.0  # For what the reader took for no fact.
KEPT_BONUS = 0.7  # For a fact whose chain is promoted, or still warm.
USE_BONUS = 0.7  # Times the logarithm of its chain's strength.

_CHARACTERS_A_TOKEN = 3.5


class Choice(NamedTuple):
    """A fact, why it is offered, and the chance that the request needs it."""

    run: Run
    why: str
    chance: float


def profile_share(audience: Audience, budget: int) -> int:
    """Return how many tokens a request's profile may claim before the matching messages do."""
    if audience.asks_what_is_known:
        return budget
    if audience.asks_about_a_speaker:
        return 0
    past = audience.chance("lookup", "overview")
    lead = audience.chance("profile", "about_me") - past / 2
    wanted = min(1.0, max(0.0, (lead - 0.06) / 0.2)) * max(0.0, 1 - 1.5 * past)
    if audience.names_a_speaker:  # Their own messages may say more than their facts do.
        wanted /= 2
    return int(wanted * min(0.9 * budget, 200 + 0.5 * budget))


def choose_profile(
    fold: Fold,
    chains: ChainIndex,
    audience: Audience,
    discretion: Discretion,
    matches: Mapping[int, float],
    *,
    share: int,
    now: float,
    fade_below: float,
) -> Iterator[Choice]:
    """Yield the facts that hold, at least in part, most wanted first.

    First comes what it would be harmful to miss, up to half of the share; then what bears on the
    request; then the rest by heat. `matches` has the score of each message that the ranking offers.
    """
    table = fold.profile
    if not table.runs or not audience.need.kinds or audience.asks_about_a_speaker:
        return
    numbers, harms = table.numbers, table.harms
    coldness = chains.coldness(numbers, now)
    heats = np.exp(-coldness)
    # A message may match by its other clauses, so only these say that a fact was used.
    own_odds = relevance(table.uses, table.bearings(audience.need.facets), audience.need)
    is_kept = table.promoted | (heats >= fade_below)
    odds = own_odds + HEAT_BONUS * heats + KEPT_BONUS * (is_kept - 1.0)
    odds -= DOUBT_PENALTY * table.doubted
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
                and (run.holds(now) or (own_odds[row] >= ANSWERS and run.holds_in_part))
                and (is_found or is_kept[row])
                and discretion.allows(run)
            ):
                told.add(run)
                yield Choice(run, why, 1 / (1 + math.exp(-own_odds[row])))

    if is_about_me:
        order = np.where(table.doubted, 1, -harms) + coldness / 1e6
        yield from offered(np.arange(len(odds)), order, "part of the profile")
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
    rest = ((odds >= MAY_BEAR) & ~table.doubted).nonzero()[0]
    yield from offered(rest, coldness, "one of the hottest facts")
