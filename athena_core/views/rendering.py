"""The templates. Every value is escaped on its way into one."""

from jinja2 import Environment, PackageLoader, StrictUndefined

from athena_core.views.wording import counted, excerpt, label, masked

_TEMPLATES = Environment(
    loader=PackageLoader("athena_core.views"),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
    auto_reload=False,
    finalize=lambda value: f"{round(value, 1):g}" if isinstance(value, float) else value,
)
_TEMPLATES.filters.update(counted=counted, excerpt=excerpt, label=label, masked=masked)


def render(template: str, /, **values: object) -> str:
    """Fill a template. A bare float is taken for a coordinate, and rounded."""
    return _TEMPLATES.get_template(template).render(values)
