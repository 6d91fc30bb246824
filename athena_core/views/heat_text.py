"""Why a chain is warm or has faded, in plain sentences."""

import math
from datetime import datetime

from athena_core.records import Chain
from athena_core.settings import Settings
from athena_core.views.wording import calendar_day, counted


def last_use(chain: Chain) -> datetime:
    """Return when a chain last had a message or was recalled."""
    return max((chain.ended_at, *chain.retrievals[-1:]))


def explain_heat(chain: Chain, settings: Settings, now: datetime) -> str:
    """Say when a chain was last used, and when it faded or will fade."""
    if chain.state == "open":
        return "The conversation is still on this topic."
    times = len(chain.retrievals)
    use = (
        f"Recalled {counted(times, 'time')}, most recently on {calendar_day(last_use(chain))}."
        if times
        else f"Not recalled since it ended on {calendar_day(chain.ended_at)}."
    )
    start, threshold = f"{chain.importance:.2f}", f"{settings.fade_below:g}"
    fades = _fading_time(chain, settings)
    if chain.importance < settings.fade_below:
        return f"{use} Its heat started at {start}, already below {threshold}."
    if fades is None:
        return f"{use} With these settings it does not fade."
    if fades <= now:
        return f"{use} So its heat fell from {start} to below {threshold} on {calendar_day(fades)}."
    return f"{use} It fades on {calendar_day(fades)} unless it is recalled."


def _fading_time(chain: Chain, settings: Settings) -> datetime | None:
    """Return when the heat reaches `fade_below`, or None if no date can express that."""
    try:
        taus = chain.strength * math.log(chain.importance / settings.fade_below)
        return last_use(chain) + settings.tau * taus
    except (ArithmeticError, ValueError):
        return None
