"""Print a study result in the terminal."""

from collections.abc import Sequence

import typer

from inference.describe.results import Description
from inference.studies import formatting
from inference.studies.results import GroupResult, Interval, StudyResult

LINE_WIDTH = 110
INDENT = "    "


def print_study(result: StudyResult) -> None:
    """Print each group's descriptions, followed by the notes and the models of `result`."""
    for group_result in result.groups:
        if result.tool == "clusters":
            _print_cluster(group_result)
            continue
        _print_comparison(group_result)
        _print_trends(group_result)
        if result.tool == "audit":
            _print_shortcuts(group_result)
        typer.echo()
    if result.tool == "shift":
        typer.secho("The texts changed." if result.changed else "No change was confirmed.", bold=True)
    if result.tool != "clusters" and any(
        group_result.tested or group_result.shortcuts for group_result in result.groups
    ):
        typer.echo(
            "In brackets are 95% intervals, and n, the number of texts that a share is estimated from."
        )
    for line in result.notes + [f"{role.capitalize()}: {model}" for role, model in result.models.items()]:
        typer.echo(to_printable(line))


def to_printable(text: str) -> str:
    """Return `text` on one line, without control characters, so that it cannot emit escape sequences."""
    return " ".join("".join(character if character.isprintable() else " " for character in text).split())


def _print_cluster(group_result: GroupResult) -> None:
    heading = f"{to_printable(group_result.name):>8} {group_result.comparison.size_a:>8,} texts  "
    if group_result.best is None:
        typer.echo(f"{heading}no name found")
    # Its name, any further confirmed description, and the answers to the user's own hypotheses.
    other_descriptions = [
        item
        for item in group_result.tested
        if item is not group_result.best and (item.confirmed or item.source == "user")
    ]
    for description in filter(None, [group_result.best, *other_descriptions]):
        prefix = heading if description is group_result.best else " " * len(heading)
        subject = "the rest: " if description.group == "b" else ""
        status = "" if description.confirmed else " (not confirmed)"
        typer.echo(
            f"{prefix}accuracy {description.accuracy:.2f}  {subject}{to_printable(description.text)}{status}"
        )


def _print_comparison(group_result: GroupResult) -> None:
    comparison, names = (
        group_result.comparison,
        {"a": to_printable(group_result.name), "b": to_printable(group_result.against)},
    )
    typer.echo(
        f"A: {names['a']} ({comparison.size_a:,} texts)    B: {names['b']} ({comparison.size_b:,} texts)"
    )
    if not comparison.descriptions:
        typer.secho("\nNo difference found.", bold=True)
    for group, other_group in (("a", "b"), ("b", "a")):
        if descriptions := [item for item in comparison.descriptions if item.group == group]:
            typer.echo(f"\nCompared with {names[other_group]}, a text of {names[group]} more often…")
            _print_hierarchy(formatting.build_hierarchy(descriptions))
    if comparison.unconfirmed:
        typer.echo("\nUnconfirmed leads, which these texts do not establish:")
    for description in comparison.unconfirmed:
        text, shares = to_printable(description.text), _format_shares(description)
        typer.echo(f"  - {description.group.upper()} {text}: {shares}. {description.reason}")
    typer.echo()
    for line in [*formatting.summarize_comparison(comparison), *comparison.notes]:
        typer.echo(to_printable(line))


def _print_hierarchy(nodes: Sequence[formatting.DescriptionNode], parent_number: str = "") -> None:
    """Number narrower descriptions under their parent: 1., 1.1., 1.2., 2."""
    indent = INDENT * parent_number.count(".")
    for rank, node in enumerate(nodes, 1):
        description, number = node.description, f"{parent_number}{rank}."
        typer.secho(f"\n{indent}{number:>3} {to_printable(description.text)}", bold=True)
        lines = [
            _format_shares(description),
            _format_test(description),
            formatting.format_overlaps(description),
        ]
        for line in filter(None, lines):
            typer.echo(f"{indent}{INDENT}{to_printable(line)}")
        for example in description.examples[:2]:
            typer.secho(f"{indent}{INDENT}> {to_printable(example)}"[:LINE_WIDTH], dim=True)
        _print_hierarchy(node.children, number)


def _print_trends(group_result: GroupResult) -> None:
    for text, shares in group_result.trends.items():
        typer.secho(f"\n{to_printable(text)}", bold=True)
        for item in shares:
            uncertainty = f"({formatting.format_uncertainty(item.interval, item.texts)})"
            share, bar = formatting.format_percent(item.share), "#" * round(40 * item.share)
            typer.echo(f"  {to_printable(item.period):>10} {share:>4} {uncertainty:<25} {bar}")


def _print_shortcuts(group_result: GroupResult) -> None:
    name = to_printable(group_result.name)
    typer.secho(f"\nShortcuts to {name}:{'' if group_result.shortcuts else ' none found'}", bold=True)
    for shortcut in group_result.shortcuts:
        share_a = _format_share(shortcut.share, "of A", shortcut.interval, shortcut.base)
        share_b = _format_share(shortcut.share_rest, "of B", shortcut.interval_rest, shortcut.base_rest)
        precision = _format_share(
            shortcut.precision,
            f"of such texts are {name}",
            shortcut.interval_precision,
            shortcut.base_precision,
        )
        typer.echo(f"  - {to_printable(shortcut.text)}: {share_a}, {share_b}")
        typer.echo(f"{INDENT}{precision}; accuracy alone {shortcut.accuracy:.2f}")


def _format_test(description: Description) -> str:
    low, high = description.interval
    p_value = "p < 0.001" if description.p_value < 0.001 else f"p = {description.p_value:.3f}"
    exact = ", counted exactly" if description.exact else ""
    return f"accuracy {description.accuracy:.2f} ({low:.2f}–{high:.2f}), {p_value}{exact}"


def _format_shares(description: Description) -> str:
    share_a = _format_share(description.share_a, "of A", description.interval_a, description.base_a)
    return (
        f"{share_a}, {_format_share(description.share_b, 'of B', description.interval_b, description.base_b)}"
    )


def _format_share(share: float, suffix: str, interval: Interval | None, base: int | None) -> str:
    uncertainty = formatting.format_uncertainty(interval, base)
    return f"{formatting.format_percent(share)} {suffix}" + (f" ({uncertainty})" if uncertainty else "")
