"""Fills the Jinja templates, escaping every value."""

from jinja2 import Environment, PackageLoader, StrictUndefined

from athena_core.views.wording import calendar_day, counted, excerpt, label, message_details

_TEMPLATES = Environment(
    loader=PackageLoader("athena_core.views"),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
    auto_reload=False,
    finalize=lambda value: f"{round(value, 1):g}" if isinstance(value, float) else value,
)
_TEMPLATES.filters.update(
    counted=counted, day=calendar_day, details=message_details, excerpt=excerpt, label=label
)


def render(template: str, /, **values: object) -> str:
    """Fill a template. A bare float is taken for a coordinate, and rounded."""
    return _TEMPLATES.get_template(template).render(values)
