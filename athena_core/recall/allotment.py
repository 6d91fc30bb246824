"""Decides which passages a budget holds, and which of those are worth showing whole."""

from collections.abc import Mapping, Sequence

from athena_core.recall.ranking import FRAMING_TOKENS, Offer

IN_AN_EXCERPT = 0.75  # The chance that an excerpt keeps what is needed of its passage.
_OVERRUN = 60  # Tokens. The room is only an estimate.


def allot(
    odds: Mapping[Offer, float], least: Mapping[Offer, int], room: float, first: Sequence[Offer]
) -> tuple[dict[Offer, bool], list[Offer]]:
    """Return the offers that fit, each with whether it is whole, and then the rest of `least`.

    `least` has the tokens of those that may be shortened, and `first` is whole in any case. An
    excerpt and the rest of its passage each compete by odds per token, so a few clear answers are
    shown whole, and many likely ones in part.
    """
    steps: list[tuple[float, int, Offer, bool]] = []
    for offer, chance in odds.items():
        cost = least.get(offer, offer.tokens) + FRAMING_TOKENS
        extra = offer.tokens + FRAMING_TOKENS - cost
        if extra * IN_AN_EXCERPT > cost * (1 - IN_AN_EXCERPT):
            steps.append((chance * IN_AN_EXCERPT / cost, cost, offer, False))
            steps.append((chance * (1 - IN_AN_EXCERPT) / extra, extra, offer, True))
        else:
            steps.append((chance / (cost + extra), cost + extra, offer, True))
    steps.sort(key=lambda step: -step[0])
    chosen = dict.fromkeys(first, True)
    room -= sum(offer.tokens + FRAMING_TOKENS for offer in first)
    for _, cost, offer, is_whole in steps:
        if room > 0 and cost <= room + _OVERRUN and offer not in first:
            chosen[offer] = is_whole
            room -= cost
    rest = dict.fromkeys(o for _, _, o, _ in steps if o in least and o not in chosen)
    return chosen, list(rest)
