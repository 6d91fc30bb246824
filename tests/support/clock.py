from datetime import UTC, datetime, timedelta


class Clock:
    """A clock that moves only when it is told to."""

    def __init__(self, now=datetime(2025, 3, 3, 9, tzinfo=UTC)):
        self.now = now

    def __call__(self):
        return self.now

    def advance(self, **span):
        self.now += timedelta(**span)
