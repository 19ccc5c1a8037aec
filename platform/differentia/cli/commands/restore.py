from pathlib import Path
from typing import Annotated

import typer

from differentia.cli.output import show_progress_bar

app = typer.Typer()


@app.command()
def restore(
    file: Annotated[Path, typer.Argument(help="A file that `differentia backup` wrote.")],
    replace: Annotated[bool, typer.Option("--replace", help="Discard what this install holds.")] = False,
) -> None:
    """Load a backup into an empty install, with embedded or external PostgreSQL."""
    from differentia.stack.backup.restore import open_backup, restore_backup
    from differentia.stack.session import open_database

    with open_backup(file) as archive, open_database(migrate=False), show_progress_bar() as progress:
        manifest = restore_backup(archive, replace=replace, progress=progress)
    date = manifest.created[:10]
    print(f"Restored {manifest.row_count:,} rows and {manifest.files:,} files, saved on {date}.")
