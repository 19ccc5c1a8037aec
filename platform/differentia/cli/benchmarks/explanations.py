from pathlib import Path
from random import Random
from typing import Annotated, Any

import typer
from typer import Option

from differentia.cli.output import print_json, show_progress_bar
from inference.benchmarks.explanations.cases import ROWS
from inference.errors import InputError
from inference.explain.results import Options

app = typer.Typer()

COLUMN_TITLES = {
    "bleu": "BLEU",
    "rouge_l": "ROUGE-L",
    "bertscore": "BERTScore",
    "s_bert": "S-BERT",
    "hints": "Hints",
    "hints_correct": "Correct",
}


@app.command()
def benchmark_explanations(
    path: Annotated[
        Path,
        typer.Argument(help="A directory with ComVE's subtask A and C files or a dev.jsonl, or one file."),
    ],
    true: Annotated[bool, Option("--true", help="Explain e-SNLI's true statements.")] = False,
    limit: Annotated[int, Option(min=0, help="The size of a random sample. 0 takes all.")] = 100,
    row: Annotated[list[str] | None, Option(help=f"Only this row. Repeatable: {', '.join(ROWS)}.")] = None,
    seed: Annotated[int, Option(help="Chooses the sample and the model's random seed.")] = 0,
    classifier: Annotated[
        str, Option(help="The language model that judges instantiations.")
    ] = "google/flan-t5-base",
    bertscore_model: Annotated[
        str | None, Option(help="Read at its last layer. By default, bert-base-uncased at 9.")
    ] = None,
    as_json: Annotated[bool, Option("--json", help="Print only JSON, with every explanation.")] = False,
) -> None:
    """Reproduce the table of the NEON paper. An interrupted run resumes.

    ComVE rows have the columns false, correct and references. e-SNLI rows have premise, hypothesis, label and
    explanations. It needs the package's `benchmark` extra.
    """
    from annotation.explanations.benchmark_files import read_cases, read_corpus
    from inference.explain.checkpoints import CheckpointStore
    from inference.explain.models import ExplanationModels
    from inference.runtime import Model, current_models

    # The correct counterpart of a true statement is the statement itself.
    valid_rows = [name for name in ROWS if not (true and name == "correct")]
    if unknown := set(row or ()) - set(valid_rows):
        raise InputError(f"There is no row {min(unknown)!r}. The rows are {', '.join(valid_rows)}.")
    all_cases = read_cases(path, true=true)
    # A larger sample begins with the smaller one.
    cases = Random(seed).sample(all_cases, len(all_cases))[: limit or None]
    corpus = read_corpus(path, all_cases)
    try:
        from inference.benchmarks.explanations.report import build_report
        from inference.benchmarks.explanations.rows import RowGenerator
    except ModuleNotFoundError as error:
        raise InputError(
            f"This benchmark needs {error.name}: pip install 'differentia[benchmark]'"
        ) from error

    models, options = current_models(), Options(seed=seed)
    with show_progress_bar() as progress:
        explanation_models = ExplanationModels.load_models(models, progress)
        checkpoints = CheckpointStore(cases, corpus, options, explanation_models.get_names(), models.embedder)
        result = build_report(
            RowGenerator(cases, corpus, options, explanation_models, models.embedder, checkpoints),
            list(dict.fromkeys(row or valid_rows)),
            Model.parse(classifier),
            Model.parse(bertscore_model) if bertscore_model else None,
            progress,
        )
    (print_json if as_json else _print_table)(result)
    checkpoints.delete()


def _print_table(result: dict[str, Any]) -> None:
    typer.secho(f"{'':14}" + "".join(f"{title:>11}" for title in COLUMN_TITLES.values()), bold=True)
    for row in result["rows"]:
        cells = [f"{row[key]:.1f}" for key in COLUMN_TITLES if key != "hints_correct"]
        typer.echo(
            f"{row['name']:14}"
            + "".join(f"{cell:>11}" for cell in [*cells, _format_percent(row["hints_correct"])])
        )
    typer.echo(
        f"\nStatements: {result['statements']}. "
        f"Doubted: {_format_percent(result['share_refused'])}.\n"
        f"The classifier accepts {_format_percent(result['classifier_accepts_correct'])} "
        f"of the data set's correct statements and {_format_percent(result['classifier_accepts_false'])} "
        "of its false ones.\n"
        "A method that scores below the repeat row may still explain well: these metrics reward shared words."
    )


def _format_percent(value: float | None) -> str:
    return "–" if value is None else f"{value:.0%}"
