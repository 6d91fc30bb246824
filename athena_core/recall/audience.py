"""Who asks, and for what."""

from dataclasses import dataclass

from athena_core.knowledge.runs import Run
from athena_core.readings import Need


@dataclass(frozen=True, slots=True)
class Audience:
    """A request as the extractor read it, and its speaker."""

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

    def chance(self, *kinds: str) -> float:
        """Return the probability that the need is of one of some kinds."""
        return sum(chance for kind, chance in self.need.kinds.items() if kind in kinds)

    def is_speaker_of(self, run: Run) -> bool:
        return self.speaker in ("", run.statements[0].speaker.casefold() or self.user)
