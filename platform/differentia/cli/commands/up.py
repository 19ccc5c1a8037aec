import os
from pathlib import Path
from typing import Annotated

import typer

app = typer.Typer()


@app.command()
def up(
    host: Annotated[str, typer.Option(help="0.0.0.0 lets other machines in.")] = "127.0.0.1",
    port: Annotated[int, typer.Option(min=0, max=65535, help="0 takes any free port.")] = 8000,
    data_dir: Annotated[Path | None, typer.Option(help="Overrides DIFFERENTIA_DATA_DIR.")] = None,
    web_processes: Annotated[
        int | None, typer.Option(min=1, max=32, help="By default one a core, up to four.")
    ] = None,
    label_studio: Annotated[
        bool, typer.Option("--label-studio", help="Also start a local Label Studio, already connected.")
    ] = False,
) -> None:
    """Start the database, the web server and the workers. Ctrl-C stops them."""
    from differentia.stack.supervisor import run_supervisor

    if data_dir:
        os.environ["DIFFERENTIA_DATA_DIR"] = str(data_dir.expanduser().resolve())
    run_supervisor(host, port, web_processes=web_processes, label_studio=label_studio)
