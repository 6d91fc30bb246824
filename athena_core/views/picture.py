"""The `Picture` record, and the colours and geometry that all pictures use."""

from collections.abc import Iterable
from dataclasses import dataclass, field

# Mid-tones, which show on a white page and on a black one.
PALETTE = ("#e0662b", "#3b86e0", "#1f9d72", "#a565dd", "#b98a08", "#dd5590")


@dataclass(frozen=True, slots=True)
class Picture:
    """A drawing that shows itself in Jupyter. `svg` is also a complete file."""

    svg: str = field(repr=False)
    title: str

    def _repr_svg_(self) -> str:
        return self.svg


@dataclass(frozen=True, slots=True)
class Scale:
    """Places the values from `low` to `high` on the pixels from `first` to `last`."""

    low: float
    high: float
    first: float
    last: float

    def __call__(self, value: float) -> float:
        share = (value - self.low) / ((self.high - self.low) or 1)
        return round(float(self.first + share * (self.last - self.first)), 1)


def polyline(xs: Iterable[float], ys: Iterable[float]) -> str:
    """Return the points of an SVG polyline, less those in the middle of a level stretch."""
    points = list(zip(xs, ys, strict=True))
    return " ".join(
        f"{x:g},{y:g}"
        for place, (x, y) in enumerate(points)
        if place in (0, len(points) - 1) or not points[place - 1][1] == y == points[place + 1][1]
    )
