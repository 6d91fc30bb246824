"""A picture of each chain's heat over time, with the retrievals that raised it."""

from collections.abc import Sequence
from datetime import datetime, timedelta, tzinfo
from heapq import nlargest
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from athena_core.lifecycle.heat import heat
from athena_core.memory import Memory
from athena_core.records import Chain
from athena_core.views.heat_text import last_use
from athena_core.views.picture import PALETTE, Picture, Scale, polyline
from athena_core.views.rendering import render

MOST_RETRIEVALS = 60  # Marked on one curve.
_AHEAD = 2  # Taus shown after the last use, so that a new chain has a curve too.
_FURTHEST_AHEAD = timedelta(days=365).total_seconds()
_SAMPLES = 240
_AFTER_USE = np.array([0, 0.25, 0.5, 1, 2, 4, 8])  # Taus. On a long axis, even samples miss a peak.
_LANE, _PLOT, _TOP, _TICK = 100, 56, 52, 110  # Pixels.
_STEPS = [timedelta(minutes=m) for m in (1, 5, 15, 30, 60, 180, 360, 720)]


class Lane(NamedTuple):
    """One chain's strip of the picture."""

    chain: Chain
    y: Scale
    start: float
    past: str
    forecast: str
    retrievals: list[float]


def heat_picture(
    memory: Memory, chains: Sequence[Chain] | None = None, *, width: int = 800
) -> Picture:
    """Draw the heat of the six hottest of the memory's chains, or of the chains given.

    The axis runs from the earliest of them to now. After now, a dotted line shows how each would
    cool if it were left alone. `width` is in pixels.
    """
    settings, now = memory.settings, memory.now()
    chains = memory.chains() if chains is None else chains
    # Small talk and withheld messages have no summary and almost no heat: their lanes look empty.
    topics = [chain for chain in chains if chain.summary] or chains
    best = nlargest(len(PALETTE), enumerate(topics), key=lambda c: (c[1].heat, last_use(c[1])))
    hottest = [chain for _, chain in sorted(best)]
    tau = settings.tau.total_seconds()
    x = Scale(*_time_range(hottest, now.timestamp(), tau), 28, width - 12)
    title = "Heat over time"
    svg = render(
        "heat.svg",
        title=title,
        width=width,
        x=x,
        now=now.timestamp(),
        lanes=[_lane(chain, place, x, tau, now.timestamp()) for place, chain in enumerate(hottest)],
        bottom=_TOP + _LANE * len(hottest),
        palette=PALETTE,
        total=len(chains),
        settings=settings,
        ticks=_ticks(x, now.tzinfo),
    )
    return Picture(svg, title)


def heat_at(chain: Chain, times: NDArray[np.float64], tau: float) -> NDArray[np.float64]:
    """Return the heat that a chain had at each time, by the retrievals that it had had by then."""
    ended = chain.ended_at.timestamp()
    uses = np.array([-np.inf, *(at.timestamp() for at in chain.retrievals)])
    strength = np.searchsorted(uses, times, side="right")
    elapsed = times - np.maximum(uses[strength - 1], ended)
    importance = np.full(len(times), chain.importance)
    return heat(importance, elapsed=elapsed, tau=tau, strength=strength.astype(np.float64))


def _time_range(chains: Sequence[Chain], now: float, tau: float) -> tuple[float, float]:
    """Return the ends of an axis that holds now and the whole of every chain's curve."""
    ahead = min(_AHEAD * tau, _FURTHEST_AHEAD)
    start = min([now, *(chain.ended_at.timestamp() for chain in chains)])
    end = max([now, *(last_use(chain).timestamp() + ahead for chain in chains)])
    margin = max((end - start) / 50, 1)
    return start - margin, end + margin


def _lane(chain: Chain, place: int, x: Scale, tau: float, now: float) -> Lane:
    base = _TOP + _LANE * (place + 1)
    y, start = Scale(0, 1, base, base - _PLOT), chain.ended_at.timestamp()
    shown = [time for at in chain.retrievals if (time := at.timestamp()) >= start]
    uses = np.array(shown[-MOST_RETRIEVALS:])
    falls = np.add.outer([start, *uses], tau * _AFTER_USE).ravel()
    # A moment before each retrieval too, so that the line rises straight up.
    times = np.concatenate([np.linspace(start, x.high, _SAMPLES), falls, uses - 0.001, [now]])
    times = np.unique(times[(start <= times) & (times <= x.high)])
    past, forecast = (
        polyline(map(x, part), map(y, heat_at(chain, part, tau)))
        for part in (times[times <= now], times[times >= now])
    )
    return Lane(chain, y, x(start), past, forecast, [x(use) for use in uses])


def _ticks(x: Scale, zone: tzinfo | None) -> list[tuple[float, str]]:
    """Return as many round times as fit on the axis, with their labels."""
    try:
        start, end = (datetime.fromtimestamp(edge, zone) for edge in (x.low, x.high))
    except (ValueError, OverflowError):  # The axis passes the years that a datetime can hold.
        return []
    least = (end - start) / max((x.last - x.first) / _TICK, 1)
    step = next((step for step in _STEPS if step >= least), timedelta(days=least.days + 1))
    midnight = start.replace(hour=0, minute=0, second=0, microsecond=0)
    first, last = (start - midnight) // step + 1, (end - midnight) // step
    times = [midnight + count * step for count in range(first, last + 1)]
    rest = "%b %Y" if step.days else "%b %H:%M"
    return [(time.timestamp(), f"{time.day} {time:{rest}}") for time in times]
