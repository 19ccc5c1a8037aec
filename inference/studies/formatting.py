"""The wording and order of a result, shared by the HTML templates and the terminal."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from inference.describe.results import Comparison, Description
from inference.studies.results import Interval

MIN_LISTED_OVERLAP = 0.2


@dataclass(frozen=True)
class DescriptionNode:
    description: Description
    children: list[DescriptionNode]  # the narrower descriptions that it contains


def build_hierarchy(descriptions: Sequence[Description]) -> list[DescriptionNode]:
    """Nest each description under its `parent`, keeping the order. One without a listed parent is a root."""
    nodes = {
        (description.group, description.text): DescriptionNode(description, [])
        for description in descriptions
    }
    roots: list[DescriptionNode] = []
    for node in nodes.values():
        parent = nodes.get((node.description.group, node.description.parent or ""))
        (parent.children if parent else roots).append(node)
    return roots


def format_percent(fraction: float) -> str:
    """Return a percentage, with one decimal below 10% so that 0.4% is not shown as 0%."""
    return f"{fraction:.1%}".replace(".0%", "%") if fraction < 0.0995 else f"{fraction:.0%}"


def format_interval(interval: Interval) -> str:
    return f"{format_percent(interval[0])}–{format_percent(interval[1])}"


def format_uncertainty(interval: Interval | None, base: int | None) -> str:
    """Return a share's interval and base, such as "31%–39%, n=500", or "" if a stored result lacks them."""
    return f"{format_interval(interval)}, n={base:,}" if interval and base is not None else ""


def format_overlaps(description: Description) -> str:
    """Return a sentence on the other descriptions, except its parent, that many of its texts fit, or ""."""
    overlaps = [
        f"{format_percent(fraction)} also fit “{text}”"
        for text, fraction in sorted(description.overlaps.items(), key=lambda item: -item[1])
        if fraction >= MIN_LISTED_OVERLAP and text != description.parent
    ]
    return f"Of the texts that fit it, {'; '.join(overlaps)}." if overlaps else ""


def summarize_comparison(comparison: Comparison) -> list[str]:
    """Return sentences on how much of the difference is explained, and on the power of the run."""
    sentences = []
    explained, classifier = comparison.explained_accuracy, comparison.classifier_accuracy
    if explained is not None and comparison.descriptions:
        # `explained_accuracy` does not cover the hypotheses that a user tests afterwards.
        sentences.append(f"Together, the descriptions found have an accuracy of {explained:.0%}.")
    if classifier is not None:
        sentences.append(
            f"A classifier tells the groups apart with an accuracy of {classifier:.0%}; 50% is chance."
        )
    if comparison.detectable_shares:
        larger, smaller = map(format_percent, comparison.detectable_shares)
        sentences.append(
            f"This run had an 80% chance to confirm a difference as small as {larger} against {smaller}."
        )
    return sentences


def insert_group_names(message: str, name_a: str, name_b: str) -> str:
    """Replace the engine's "Group A" and "Group B" in `message` by the groups' own names."""
    names = {"A": name_a, "B": name_b}
    return re.sub(
        r"\b[Gg]roup ([AB])\b",
        lambda match: match[0] if names[match[1]] == f"Group {match[1]}" else f"“{names[match[1]]}”",
        message,
    )
