from pathlib import Path
from typing import Annotated

import typer

from differentia.cli.output import show_progress_bar
from inference.errors import InputError

app = typer.Typer()


@app.command()
def backup(
    file: Annotated[Path, typer.Argument(help="The ZIP file to write.", dir_okay=False)],
    overwrite: Annotated[bool, typer.Option("--overwrite", help="Replace FILE if it exists.")] = False,
) -> None:
    """Save the database, uploads and trained models in one file. The site can keep running."""
    from differentia.stack.backup.save import save_backup
    from differentia.stack.session import is_new_install, open_database
    from inference.paths import get_data_directory

    if file.exists() and not overwrite:
        raise InputError(f"{file} exists. Choose another name, or add --overwrite.")
    if is_new_install():
        raise InputError(
            f"There is nothing to back up in {get_data_directory()}. Check DIFFERENTIA_DATA_DIR."
        )
    # Not migrated: a backup made just before an upgrade must hold the data as it was.
    with open_database(migrate=False), show_progress_bar() as progress:
        manifest = save_backup(file, progress)
    print(f"Saved {manifest.row_count:,} rows and {manifest.files:,} files in {file}.")
