"""English time expressions: `periods` for ranking, `sure_periods` for prompts, and `expiry`."""

from athena_core.text.dates.certainty import sure_periods
from athena_core.text.dates.endings import expiry
from athena_core.text.dates.phrases import MONTHS, WEEKDAYS, Period, periods, spell

__all__ = ["MONTHS", "WEEKDAYS", "Period", "expiry", "periods", "spell", "sure_periods"]
