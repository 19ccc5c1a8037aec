from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer
from typer import Option

from annotation.files import ReadOptions
from differentia.cli.output import print_json, show_progress_bar
from differentia.cli.read_options import add_read_options
from inference.errors import InputError
from inference.explain.results import Explanation, Method, Options, Statement
from inference.explain.word_diff import Span, mark_changes, mark_words
from inference.progress import Progress

if TYPE_CHECKING:
    from inference.explain.models import ExplanationModels

app = typer.Typer()


@app.command()
@add_read_options
def explain(
    read_options: ReadOptions,
    statement: Annotated[
        str | None, typer.Argument(help="A statement that goes against common sense.")
    ] = None,
    premise: Annotated[str, Option(help="What the statement contradicts, or follows from.")] = "",
    true: Annotated[bool, Option("--true", help="Explain why it is true.")] = False,
    file: Annotated[Path | None, Option(help="Many statements. A stopped run resumes.")] = None,
    text: Annotated[str | None, Option(help="The file's column of statements, by name or number.")] = None,
    method: Annotated[Method, Option(help="How to find and use the instantiations.")] = Options.method,
    instantiations: Annotated[
        int, Option(help="The most to contrast with, 1 to 10.")
    ] = Options.instantiations,
    demonstrations: Annotated[
        Path | None, Option(help="Your own examples: columns statement, correct, explanation, premise.")
    ] = None,
    seed: Annotated[int, Option(help="The same seed gives the same result.")] = 0,
    output: Annotated[Path | None, Option(help="Also write the results to this table.")] = None,
    as_json: Annotated[bool, Option("--json", help="Print only JSON.")] = False,
) -> None:
    """Say why a statement is false, by contrast with true statements close to it."""
    from annotation.explanations import files
    from annotation.files import write_rows
    from inference.explain.checkpoints import CheckpointStore
    from inference.explain.engine import iter_batches
    from inference.explain.models import ExplanationModels
    from inference.runtime import current_models

    if (statement is None) == (file is None):
        raise InputError("Give either one statement or --file.")
    examples, demonstration_notes = files.read_demonstrations(demonstrations) if demonstrations else ([], [])
    options = Options(method, instantiations, seed, examples)
    if file:
        statements, notes = files.read_statements(
            file, column=text, premise=premise, true=true, options=read_options
        )
    else:
        statements, notes = [Statement.parse(statement, premise, true)], []
    for note in notes + demonstration_notes:
        typer.echo(note, err=True)

    with show_progress_bar() as progress:
        models = ExplanationModels.load_models(current_models(), progress)
        checkpoints = CheckpointStore(statements, options, models.get_names(), files.COLUMNS)
        if checkpoints.has_checkpoints:
            typer.echo("Resuming a run that was stopped.", err=True)
        results = [
            result
            for start, batch, batch_progress in iter_batches(statements, progress)
            for result in checkpoints.get_or_compute(
                str(start), partial(_explain_batch, batch, options, models, batch_progress)
            )
        ]
    explanations = [Explanation.from_dict(result) for result in results]
    if output:
        write_rows(output, files.COLUMNS, files.to_rows(explanations))
    if as_json:
        print_json({"explanations": results} if file else results[0])
    else:
        typer.echo("\n\n".join(map(format_explanation, explanations)))
    checkpoints.delete()


def _explain_batch(
    batch: Sequence[Statement], options: Options, models: ExplanationModels, progress: Progress
) -> list[Any]:
    from inference.explain import engine

    return [result.to_dict() for result in engine.explain_statements(batch, options, models, progress)]


def format_explanation(result: Explanation) -> str:
    from differentia.cli.report import to_printable

    statement = to_printable(result.statement)
    lines = [("Premise:", to_printable(result.premise))] if result.premise else []
    lines.append(("Statement:", _format_spans(mark_words(statement, result.conflict))))
    for index, text in enumerate(result.instantiations):
        lines.append(
            ("" if index else "Instantiations:", _format_spans(mark_changes(to_printable(text), statement)))
        )
    lines.append(("Explanation:", to_printable(result.explanation)))
    if result.confidence_warning:
        lines.append(("Doubted:", result.confidence_warning))
    elif result.plausibility is not None:
        lines.append(("Plausibility:", f"{result.plausibility:.0%}"))
    return "\n".join(f"{label:16}{text}" for label, text in lines)


def _format_spans(spans: Sequence[Span]) -> str:
    return "".join(
        typer.style(text, bold=True, underline=True) if is_marked else text for text, is_marked in spans
    )
