from collections.abc import Iterator
from pathlib import Path
from typing import Annotated

import typer
from typer import Option

from annotation.files.options import ReadOptions
from differentia.cli import studies
from differentia.cli.output import show_progress_bar
from differentia.cli.read_options import add_read_options
from differentia.cli.report import to_printable
from inference.errors import InputError
from inference.progress import scale_progress

app = typer.Typer()


@app.command()
@add_read_options
def label(
    file: Annotated[Path, typer.Argument(help="A table of texts.")],
    read_options: ReadOptions,
    output: Annotated[Path, Option("--output", "-o", help="A .csv, .tsv, .xlsx, .jsonl or .parquet file.")],
    text: Annotated[str | None, Option(help="The column with the texts.")] = None,
    hypothesis: Annotated[list[str] | None, Option(help="Such as “asks for a refund”. Repeatable.")] = None,
    codebook: Annotated[Path | None, Option(help="A file with a column of hypotheses.")] = None,
    project: Annotated[int | None, Option(min=1, help="Use this labelling project's classifiers.")] = None,
) -> None:
    """Add a label, probability and source for each hypothesis to every row of a file."""
    if [bool(hypothesis), codebook is not None, project is not None].count(True) != 1:
        raise InputError("Pass exactly one of --hypothesis, --codebook and --project.")

    from annotation.files import read_chunks, write_file
    from annotation.labelling.import_export.codebook import CodeSpec, read_codebook
    from annotation.labelling.import_export.columns import LabelledChunk, build_column_names, build_rows
    from annotation.labelling.import_export.writers import CONTENT_TYPES, check_format, encode_rows
    from differentia.api.label import build_labeller, load_project_labeller

    studies.validate_output_paths([output], [f".{name}" for name in CONTENT_TYPES], file, codebook)
    chunks, file_format = read_chunks(file, expect=[text], options=read_options), output.suffix[1:].lower()
    check_format(file_format, len(chunks))
    sample = chunks.sample_rows()
    text_column = sample.columns[sample.get_column_index(text or sample.detect_text_column())]

    with show_progress_bar() as progress:
        if project:
            labeller = load_project_labeller(project, progress)
        else:
            labeller = build_labeller(
                read_codebook(codebook) if codebook else list(map(CodeSpec, hypothesis or ()))
            )

        def iter_labelled_chunks() -> Iterator[LabelledChunk]:
            start = 0
            for table in chunks:
                step = scale_progress(
                    progress, start / len(chunks), (start := start + len(table)) / len(chunks)
                )
                yield labeller.label_table(table, text_column, step)

        columns, rows = build_column_names(chunks.columns, labeller.names), build_rows(iter_labelled_chunks())
        write_file(output, encode_rows(file_format, columns, rows, len(labeller.names)))
    for note in chunks.notes:
        typer.echo(to_printable(note), err=True)
    typer.echo(f"Wrote {len(chunks):,} labelled rows to {output}.", err=True)
