"""Render a study result as HTML, for the result page, the exported report and notebooks."""

from collections import defaultdict
from collections.abc import Callable
from functools import cache
from pathlib import Path
from statistics import median

import jinja2

from inference.describe.results import Description
from inference.studies import formatting
from inference.studies.quotes import HTML_QUOTE_LIMIT, count_quoted_texts
from inference.studies.results import GroupResult, StudyResult

TEMPLATE_DIRECTORY = Path(__file__).parent / "templates"
TITLES = {
    "compare": "Comparison",
    "audit": "Audit of classes",
    "shift": "Shift over time",
    "clusters": "Clusters",
    "score": "What goes with a high score",
}

# Returns safe HTML to put under a description, such as a page's buttons.
type ExtrasRenderer = Callable[[GroupResult, Description], str]


def render_findings(result: StudyResult, extras: ExtrasRenderer | None = None) -> str:
    """Return an HTML fragment for `result`. The output of `extras` is appended to each description."""
    return _get_environment().get_template("findings.html").render(result=result, extras=extras)


def render_report(result: StudyResult, title: str = "") -> str:
    """Return a self-contained HTML document. The default `title` names the study type."""
    template = _get_environment().get_template("report.html")
    return template.render(
        result=result,
        extras=None,
        title=title or TITLES[result.tool],
        stylesheet=read_stylesheet(),
        text_count=count_quoted_texts(result, "html"),
    )


def render_for_notebook(result: StudyResult) -> str:
    """Return an HTML fragment with an inline stylesheet."""
    # Every rule of the stylesheet is scoped to .findings, so the notebook's styles are unaffected.
    # Without the two MathJax classes, a text with two dollar signs would be typeset as a formula.
    classes = "f-notebook mathjax_ignore tex2jax_ignore"
    return f'<style>{read_stylesheet()}</style><div class="{classes}">{render_findings(result)}</div>'


@cache
def read_stylesheet() -> str:
    """Return the CSS that the output of `render_findings` needs."""
    return (TEMPLATE_DIRECTORY / "findings.css").read_text(encoding="utf-8")


@cache
def _get_environment() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(TEMPLATE_DIRECTORY),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {
        "percent": formatting.format_percent,
        "interval": formatting.format_interval,
        "uncertainty": formatting.format_uncertainty,
        "overlaps": formatting.format_overlaps,
        "hierarchy": formatting.build_hierarchy,
        "summarize": formatting.summarize_comparison,
        "with_group_names": formatting.insert_group_names,
        "count": lambda number: f"{number:,}",
        # Chart coordinates are percentages, so a chart fits any width without a script or a viewBox.
        "position": lambda fraction: f"{100 * min(max(fraction, 0), 1):.1f}%",
        "colour": _get_colour,
        "centres": _compute_centres,
    }
    environment.globals["QUOTE_LIMIT"] = HTML_QUOTE_LIMIT
    return environment


def _get_colour(index: int) -> str:
    """Return a colour for a cluster index. Hues advance by the golden angle, so neighbours differ."""
    return f"hsl({(245 + index * 137.5) % 360:.0f} 62% {(48, 38, 58)[index % 3]}%)"


def _compute_centres(result: StudyResult) -> dict[str, tuple[float, float]]:
    cluster_points = defaultdict(list)
    for point in result.points:
        cluster_points[point.cluster].append(point)
    return {
        cluster: (median(point.x for point in points), median(point.y for point in points))
        for cluster, points in cluster_points.items()
    }
