"""Who asks, and which private matters their request may be sent."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass

import numpy as np

from athena_core.knowledge.runs import LIKELY, PLAUSIBLE, Run
from athena_core.readings import Need
from athena_core.recall.relevance import relevance
from athena_core.text.lexicon import SMALL_TALK, TELLING
from athena_core.text.terms import terms

# The log-odds that a request needs a private statement, from which that is sent.
EVERYDAY_FOUND, SECRET_FOUND = -4.8, -2.4
SURELY_SECRET, PLAIN_SECRET, DEEP_SECRET = 0.4, 0.7, 0.9  # Levels of secrecy.
TELLS = 0.45  # The score from which a match may show the surest secret.
MATCHED_BONUS = 2.0  # Log-odds, for a deep secret that matches.
BEARING_WEIGHT = 0.55  # Of the log-odds that its concern bears on the request.
LEAST_BEARING, LEAST_FOR_A_SECRET = 0.015, 0.05  # Below these chances of that, it is not sent.
FACET_BEARS, ANSWERS = 0.1, 0.4  # A question about the past needs that chance, or this score.
BEARS = 0.3  # The chance that its facet bears which is enough, where there are no vectors.
_FRAMING = SMALL_TALK | frozenset(terms("tell say mention ask know want"))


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
    names_a_speaker: bool = False

    @property
    def asks_about_a_speaker(self) -> bool:
        """Such a question is answered by their messages, and not by the profile."""
        return self.names_a_speaker and self.chance("profile") < 0.9

    @property
    def asks_what_is_known(self) -> bool:
        return self.chance("about_me") >= 0.5

    @property
    def asks_about_the_past(self) -> bool:
        return self.chance("lookup", "overview") >= 0.3 or self.asks_about_a_speaker

    def may_see(self, run: Run) -> bool:
        """Tell whether a statement may be sent. A private one must bear on the request."""
        if self.reads_a_team or not run.is_private:
            return True
        return self._is_speaker_of(run) and (self._asks_for(run) or self._needs(run))

    def may_find(self, run: Run, *, score: float = 0) -> bool:
        """The same for a match. A question about the past finds it, but a secret must answer it.

        `score` is how well its message matches. The more secret it is, the higher that must be.
        """
        if self.may_see(run):
            return True
        if not self._is_speaker_of(run):
            return False
        if not self.need.kinds:  # Nothing read the request, so it may well be about the past.
            return True
        if not self.asks_about_the_past:
            return False
        if self._touches(run):
            return True
        if self._is_beside_the_point(run) and not self.names_a_speaker:
            return score >= ANSWERS and run.clause.secrecy < PLAIN_SECRET
        is_near = run.clause.secrecy < DEEP_SECRET or self._needs(run, has_matched=True)
        return not run.is_secret or (score >= TELLS * run.secrecy and is_near)

    def may_see_change(self, old: Run, new: Run, chance: float) -> bool:
        """The same for what may have changed a statement that the request needs."""
        is_owed = (
            chance >= (LIKELY if new.is_secret else PLAUSIBLE) and old.is_secret >= new.is_secret
        )
        return (is_owed and self._is_speaker_of(new)) or self.may_see(new)

    def chance(self, *kinds: str) -> float:
        """Return the probability that the need is of one of some kinds."""
        return sum(chance for kind, chance in self.need.kinds.items() if kind in kinds)

    def _is_speaker_of(self, run: Run) -> bool:
        return self.speaker in ("", run.statements[0].speaker.casefold() or self.user)

    def _needs(self, run: Run, *, has_matched: bool = False) -> bool:
        """Weigh the evidence that a private statement is needed against how secret it is."""
        by_facet = self.need.facets.get(run.clause.facet, 0)
        if not run.clause.vector or not self.need.concerns:
            return by_facet >= BEARS and not (run.is_secret and self.chance("nothing") >= 0.5)
        bearing = float(run.concerns @ self.need.concerns)
        least = LEAST_FOR_A_SECRET if run.clause.secrecy >= SURELY_SECRET else LEAST_BEARING
        if (bearing < least or self._is_beside_the_point(run)) and not has_matched:
            return False
        odds = float(relevance(run.use, np.array(by_facet, np.float32), self.need))
        odds += BEARING_WEIGHT * math.log((bearing + 0.01) / (1.01 - bearing))
        odds += MATCHED_BONUS if has_matched else math.log(1.01 - self.chance("nothing"))
        # What is unsure is quoted whole, so its odds may be owed to its other words.
        secrecy = 1 if run.clause.kind == "unsure" else min(1, run.secrecy / SURELY_SECRET)
        return odds >= EVERYDAY_FOUND + (SECRET_FOUND - EVERYDAY_FOUND) * secrecy

    def _is_beside_the_point(self, run: Run) -> bool:
        """A question about the past says what it is about, so the reader knows its facets well."""
        facets = ("diet", "health") if run.clause.facet == "diet" else (run.clause.facet,)
        bearing = max(self.need.facets.get(facet, 1) for facet in facets)
        return self.asks_about_the_past and bearing < FACET_BEARS

    def _asks_for(self, run: Run) -> bool:
        """Tell whether the request names the statement or its value, or asks what is known."""
        value, asked = run.value_terms - _FRAMING, self.terms - _FRAMING
        is_quoted = len(asked) >= (2 if run.is_secret else 1) and asked <= run.terms
        return is_quoted or 2 * len(value & asked) > len(value) or self.asks_what_is_known

    def _touches(self, run: Run) -> bool:
        """Tell whether the request shares more with a statement than a name or a common word."""
        names = " ".join((*run.names, *filter(str.istitle, run.clause.text.split()[1:])))
        shared = (run.terms & self.terms) - _FRAMING - set(terms(names))
        return sum(map(len, shared)) >= TELLING or not shared.isdisjoint(run.value_terms)


def visible_changes(
    changes: Mapping[Run, float], may_show: Callable[[Run], bool], likely: float = LIKELY
) -> list[Run] | None:
    """Return the changes to show with a statement, or None if a `likely` one is private."""
    shown = list(filter(may_show, changes))
    is_outdated = any(chance >= likely and run not in shown for run, chance in changes.items())
    return None if is_outdated else shown
