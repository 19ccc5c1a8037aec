from dataclasses import asdict
from typing import Annotated

import typer

from differentia.cli.output import print_json

app = typer.Typer()

STATUS_COLOURS = {"ok": "green", "warning": "yellow", "problem": "red"}


@app.command()
def doctor(as_json: Annotated[bool, typer.Option("--json", help="Print only JSON.")] = False) -> None:
    """Diagnose this install and suggest fixes. Exits with 1 if there is a problem."""
    from differentia.stack.doctor.endpoints import check_endpoints
    from differentia.stack.doctor.machine import check_machine
    from differentia.stack.doctor.services import check_services

    findings = [*check_machine(), *check_endpoints(), *check_services()]
    is_healthy = all(finding.status != "problem" for finding in findings)
    if as_json:
        print_json({"healthy": is_healthy, "findings": [asdict(finding) for finding in findings]})
    else:
        for finding in findings:
            status = typer.style(f"{finding.status:8}", fg=STATUS_COLOURS[finding.status])
            lines = f"{finding.detail}\n{finding.remedy}".strip().splitlines()
            typer.echo(f"{status} {finding.subject:16} " + f"\n{'':26}".join(lines))
    raise typer.Exit(0 if is_healthy else 1)
