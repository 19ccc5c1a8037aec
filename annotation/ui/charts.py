"""Charts as inline SVG and HTML. They need no script, and take their colours from ui/charts.css."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

from django.utils.html import format_html, format_html_join
from django.utils.safestring import SafeString

type Point = tuple[float, float]
type Formatter = Callable[[float], str]

COLOUR_COUNT = 8
HEIGHT = 220


def format_number(value: float) -> str:
    return f"{value:,.10g}"


def format_percent(value: float) -> str:
    return f"{value:.0%}"


@dataclass(frozen=True)
class Scale:
    """Maps values onto positions. Horizontal ones are percentages, so text keeps its size at any width."""

    low: float
    high: float
    start: float
    end: float

    def __call__(self, value: float) -> str:
        fraction = (value - self.low) / (self.high - self.low) if self.high > self.low else 0.5
        return f"{self.start + fraction * (self.end - self.start):.2f}"


def render_bar_chart(
    bars: Sequence[tuple[str, float]], format_value: Formatter = format_number, max_value: float | None = None
) -> SafeString:
    """Return a horizontal bar for each (name, value). A bar of `max_value` has the full width."""
    max_value = max_value or max((value for _, value in bars), default=0) or 1
    rows = format_html_join(
        "",
        '<dt dir="auto">{}</dt><dd><svg aria-hidden="true"><rect class="colour-0" width="{}%" height="100%"'
        ' rx="3"/></svg><span>{}</span></dd>',
        ((name, Scale(0, max_value, 0, 100)(max(value, 0)), format_value(value)) for name, value in bars),
    )
    return format_html('<dl class="bars">{}</dl>', rows)


def render_interval_chart(
    value: float, interval: Sequence[float], low: float = 0.4, chance_level: float = 0.5
) -> SafeString:
    """Return `value` and its `interval` on an axis from `low` to 1, with a tick at `chance_level`."""
    scale = Scale(min(low, interval[0]), 1, 4, 96)
    return format_html(
        '<svg class="chart interval" height="36" role="img" aria-label="{name}"><title>{name}</title>'
        '<line class="grid" x1="4%" x2="96%" y1="11" y2="11"/>'
        '<line class="axis" x1="{mark}%" x2="{mark}%" y1="3" y2="19"/>'
        '<line class="range colour-0" x1="{start}%" x2="{end}%" y1="11" y2="11"/>'
        '<circle class="colour-0" cx="{value}%" cy="11" r="5"/>'
        '<text x="{mark}%" y="32">{mark_label}</text><text x="96%" y="32">1</text></svg>',
        name=f"{value:.2f}, between {interval[0]:.2f} and {interval[1]:.2f}",
        mark=scale(chance_level),
        mark_label=format_number(chance_level),
        start=scale(interval[0]),
        end=scale(interval[1]),
        value=scale(value),
    )


def render_line_chart(
    series: Mapping[str, Sequence[Point]],
    title: str,
    format_x: Formatter = format_number,
    format_y: Formatter = format_number,
    from_zero: bool = True,
) -> SafeString:
    """Return a line for each series of (x, y) points, or "" without points. `title` is the ARIA label."""
    series = {name: [point for point in line if math.isfinite(point[1])] for name, line in series.items()}
    points = [point for line in series.values() for point in line]
    if not points:
        return SafeString("")
    x_values, y_values = sorted({x for x, _ in points}), [y for _, y in points]
    y_ticks = _compute_ticks(min(0, *y_values) if from_zero else min(y_values), max(y_values))
    x_scale = Scale(x_values[0], x_values[-1], 2, 98)
    y_scale = Scale(y_ticks[0], y_ticks[-1], HEIGHT - 26, 10)
    x_ticks = (
        {x_values[0]: "start", x_values[len(x_values) // 2]: "middle"}
        if len(x_values) > 4
        else {x_values[0]: "start"}
    )
    elements = [
        format_html(
            '<line class="grid" x2="100%" y1="{0}" y2="{0}"/>'
            '<text class="end" x="-6" y="{0}" dy="4">{1}</text>',
            y_scale(tick),
            format_y(tick),
        )
        for tick in y_ticks
    ]
    elements += [
        format_html(
            '<text class="{}" x="{}%" y="{}">{}</text>', anchor, x_scale(tick), HEIGHT - 6, format_x(tick)
        )
        for tick, anchor in {**x_ticks, x_values[-1]: "end"}.items()
    ]
    for index, (name, line) in enumerate(series.items()):
        # A path takes no percentages, so it is drawn in a scaled viewBox.
        elements.append(
            format_html(
                '<svg viewBox="0 0 100 {}" preserveAspectRatio="none">'
                '<polyline class="colour-{}" points="{}"/></svg>',
                HEIGHT,
                index % COLOUR_COUNT,
                " ".join(f"{x_scale(x)},{y_scale(y)}" for x, y in line),
            )
        )
        if len(line) <= 40:
            elements += [
                _render_marker(index, x_scale(x), y_scale(y), f"{name}, {format_x(x)}: {format_y(y)}")
                for x, y in line
            ]
    return _render_figure(title, elements, list(series) if len(series) > 1 else [])


def _render_marker(index: int, x: str, y: str, name: str) -> SafeString:
    return format_html(
        '<circle class="colour-{}" cx="{}%" cy="{}" r="3"><title>{}</title></circle>',
        index % COLOUR_COUNT,
        x,
        y,
        name,
    )


def _render_figure(title: str, elements: list[SafeString], names: list[str]) -> SafeString:
    legend = format_html_join(
        "",
        '<span class="colour-{}">{}</span>',
        ((index % COLOUR_COUNT, name) for index, name in enumerate(names)),
    )
    return format_html(
        '<figure class="with-axis"><svg class="chart" height="{}" role="img" aria-label="{}">{}</svg>'
        '<figcaption class="legend">{}</figcaption></figure>',
        HEIGHT,
        title,
        SafeString("".join(elements)),
        legend,
    )


def _compute_ticks(low: float, high: float) -> list[float]:
    raw_step = (high - low) / 4 or abs(high) / 4 or 1
    power = 10 ** math.floor(math.log10(raw_step))
    step = next(power * factor for factor in (1, 2, 5, 10) if power * factor >= raw_step)
    first = math.floor(low / step)
    return [tick * step for tick in range(first, max(math.ceil(high / step), first + 1) + 1)]
