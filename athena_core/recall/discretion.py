"""Which private matters a request may be sent: a regression, and a bar that secrecy raises."""

import math
from collections.abc import Callable, Mapping
from functools import cached_property
from pathlib import Path

import numpy as np

from athena_core.knowledge.profile import ProfileTable
from athena_core.knowledge.runs import LIKELY, PLAUSIBLE, Run
from athena_core.models.regression import log_odds
from athena_core.models.vectors import Vectors
from athena_core.recall.audience import Audience
from athena_core.recall.ranking import Ranking
from athena_core.recall.relevance import request_vector
from athena_core.text.lexicon import SMALL_TALK
from athena_core.text.terms import terms

WEIGHTS_FILE = Path(__file__).with_name("discretion.json")

# The log-odds of being needed from which an everyday matter is sent, and a sure secret.
# A miss is worse where the user asks what was said, and worst where they ask about a named speaker.
UNRELATED_BARS, ADVICE_BARS = (-2.5, 1.0), (-3.7, -0.5)
PAST_BARS, SPEAKER_BARS = (-6.5, 0.0), (-9.0, -6.0)
# Powers of secrecy. An illness that is only perhaps a secret is seldom safe to leave out.
STEEPNESS, HEALTH_STEEPNESS = 2, 5
ANSWERING_SCORE = 0.3  # From this score, a message may answer a question about the past.
_NO_BEARING = 0.02  # A matter with less of a chance is unrelated, as an illness is to code.
_FACET_BEARS = 0.3  # The chance that is enough, where there are no vectors.
# Cosines. To be the best of very few statements says little, and so does being outdone among many.
_USUAL_BEST, _FAR_BELOW = 0.35, 0.35
_FRAMING = SMALL_TALK | frozenset(terms("tell say mention ask know want"))


class Discretion:
    """Decides for one request to one memory."""

    def __init__(self, audience: Audience, profile: ProfileTable, ranking: Ranking) -> None:
        self._audience, self._need = audience, audience.need
        self._profile, self._ranking = profile, ranking
        self._asked = audience.terms - _FRAMING
        self.kind = "past" if audience.asks_about_the_past else "advice"
        self._allowed: dict[Run, bool] = {}

    def allows(self, run: Run) -> bool:
        """Tell whether a statement may be sent. A private one must bear on the request."""
        if self._audience.reads_a_team or not run.is_private:
            return True
        if run not in self._allowed:
            is_wanted = self._is_asked_for(run) or self._is_needed(run)
            self._allowed[run] = is_wanted and self._audience.is_speaker_of(run)
        return self._allowed[run]

    def allows_change(self, old: Run, new: Run, chance: float) -> bool:
        """The same for what may have changed a statement that the request needs."""
        least = LIKELY if new.is_secret else PLAUSIBLE
        is_owed = chance >= least and old.is_secret >= new.is_secret
        return (is_owed and self._audience.is_speaker_of(new)) or self.allows(new)

    def features(self, run: Run) -> dict[str, float]:
        """Return the evidence that the request needs a statement."""
        cosine = float(run.use @ self._request)
        private, ordinary = self._best_cosines
        return {
            "bias": 1,
            "cosine": cosine,
            "below the best private statement": min(max(0, private - cosine), _FAR_BELOW),
            "below the best ordinary statement": min(max(0, ordinary - cosine), _FAR_BELOW),
            "log chance that its facet bears": math.log(self._facet_bears(run) + 0.02),
            "log-odds that its concern bears": _logit(run.concerns @ self._need.concerns),
            "log-odds that nothing is needed": _logit(self._audience.chance("nothing")),
            "match of its message": self._match(run),
            "about another person": bool(run.clause.subject),
            "the request names its people": not self._asked.isdisjoint(run.people),
        }

    def _is_needed(self, run: Run) -> bool:
        if not (run.clause.vector and self._need.concerns):
            return self._is_needed_by_facet(run)
        odds = log_odds(WEIGHTS_FILE, self.kind, self.features(run))
        everyday, secret = self._bars(run)
        steepness = HEALTH_STEEPNESS if run.clause.facet == "health" else STEEPNESS
        return bool(odds >= everyday + (secret - everyday) * run.secrecy**steepness)

    def _bars(self, run: Run) -> tuple[float, float]:
        if self._audience.asks_about_the_past:
            return SPEAKER_BARS if self._audience.asks_about_a_speaker else PAST_BARS
        is_general = self._audience.chance("nothing") >= 0.5
        bearing = max(self._facet_bears(run), float(run.concerns @ self._need.concerns))
        return UNRELATED_BARS if is_general or bearing < _NO_BEARING else ADVICE_BARS

    def _is_needed_by_facet(self, run: Run) -> bool:
        """Decide without vectors. A request that nothing read may be about the past."""
        if (self.kind == "past" or not self._need.kinds) and self._match(run) >= ANSWERING_SCORE:
            return True
        return self._facet_bears(run) >= _FACET_BEARS

    def _is_asked_for(self, run: Run) -> bool:
        """Tell whether the request quotes the statement, or asks what is known."""
        is_quoted = len(self._asked) >= (2 if run.is_secret else 1) and self._asked <= run.terms
        return is_quoted or self._audience.asks_what_is_known

    def _facet_bears(self, run: Run) -> float:
        return self._need.facets.get(run.clause.facet, 0)

    def _match(self, run: Run) -> float:
        return max(self._ranking.match(statement.number) for statement in run.statements[-3:])

    @cached_property
    def _request(self) -> Vectors:
        return request_vector(self._need)

    @cached_property
    def _best_cosines(self) -> tuple[float, float]:
        """What fits the request better is likelier to be what it needs."""
        cosines, is_private = self._profile.uses @ self._request, self._profile.private
        private, ordinary = (
            float(cosines[s].max(initial=_USUAL_BEST)) for s in (is_private, ~is_private)
        )
        return private, ordinary


def visible_changes(
    changes: Mapping[Run, float], may_show: Callable[[Run], bool], likely: float = LIKELY
) -> list[Run] | None:
    """Return the changes to show with a statement, or None if a `likely` one is private."""
    shown = list(filter(may_show, changes))
    is_outdated = any(chance >= likely and run not in shown for run, chance in changes.items())
    return None if is_outdated else shown


def _logit(chance: float | np.ndarray) -> float:
    return math.log((chance + 0.01) / (1.01 - chance))
