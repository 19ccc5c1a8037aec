from django import template

from annotation.files.limits import MAX_FILE_BYTES
from annotation.ui.conflicts import render_state_input

register = template.Library()
register.simple_tag(render_state_input, name="state_input")


@register.simple_tag(name="max_file_bytes")
def get_max_file_bytes() -> str:
    return str(MAX_FILE_BYTES)


@register.filter(name="percent")
def format_percent(fraction: float | str | None, digits: int = 0) -> str:
    # A missing template variable arrives as an empty string.
    return "—" if fraction is None or fraction == "" else f"{float(fraction):.{digits}%}"


@register.filter(name="duration")
def format_duration(seconds: float | str | None) -> str:
    if seconds is None or seconds == "":
        return "—"
    seconds = float(seconds)
    if seconds < 90:
        return f"{seconds:.0f} s"
    return f"{seconds / 60:.0f} min" if seconds < 5400 else f"{seconds / 3600:.1f} h"
