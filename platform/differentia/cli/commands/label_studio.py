from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from differentia.cli.output import print_json, show_progress_bar
from inference.errors import InputError

if TYPE_CHECKING:
    from annotation.label_studio.report import SyncReport

app = typer.Typer(help="Use Label Studio as a voting channel.")

AsJson = Annotated[bool, typer.Option("--json", help="Print the report as JSON.")]


@app.command()
def sync(
    full: Annotated[
        bool, typer.Option("--full", help="List every task, not only those that changed.")
    ] = False,
    as_json: AsJson = False,
) -> None:
    """Check the connection, run one sync, and report what it did."""
    from differentia.stack.session import open_database

    with open_database(), show_progress_bar() as progress:
        from annotation.label_studio.selectors.status import get_projects_with_counts, get_status
        from annotation.label_studio.sync.runner import run_sync

        report = run_sync(progress, full=full)
        status, projects = get_status(), list(get_projects_with_counts())
    typer.echo(f"Connected to {status.url} as {status.account}.", err=True)
    _print_report(report, as_json)
    if projects:
        offered, sent = (
            sum(project.offered for project in projects),
            sum(project.sent for project in projects),
        )
        typer.echo(f"Tasks in Label Studio: {sent:,}, of which on offer: {offered:,}", err=True)
    else:
        typer.echo(
            "No campaign is in Label Studio yet. Send one with: differentia label-studio send", err=True
        )
    if status.held:
        typer.echo(f"Deletions that wait for an admin on the Label Studio page: {status.held:,}", err=True)
    if report.problems:
        raise InputError("\n".join(report.problems))


@app.command()
def send(
    campaign: Annotated[
        str | None,
        typer.Argument(help="Its number or name. By default, the campaign that verifies the pool."),
    ] = None,
) -> None:
    """Move a campaign's voting to Label Studio. The next sync sends its questions."""
    from differentia.stack.session import open_database

    with open_database():
        from annotation.label_studio.selectors.campaigns import find_campaign
        from annotation.label_studio.services.campaigns import send_campaign

        typer.echo(send_campaign(find_campaign(campaign), None))


@app.command("import")
def import_file(
    file: Annotated[Path, typer.Argument(help="A JSON export of a project that Differentia made.")],
    as_json: AsJson = False,
) -> None:
    """Record the votes in an exported file. None is counted twice."""
    from differentia.stack.session import open_database

    with open_database():
        from annotation.label_studio.services.imports import import_export_file

        _print_report(import_export_file(file), as_json)


@app.command()
def install() -> None:
    """Install the local Label Studio of `up --label-studio` ahead of its first use."""
    from annotation.label_studio import local_server

    local_server.install_label_studio()
    typer.echo(f"Label Studio {local_server.VERSION} is installed in {local_server.get_virtualenv_path()}.")


def _print_report(report: SyncReport, as_json: bool) -> None:
    if as_json:
        print_json(report.to_dict())
    else:
        typer.echo("\n".join(report.format_lines()))
