from enum import StrEnum
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Annotated

import typer
from typer import Option

from differentia.cli.benchmarks.labelling import read_labelled_corpus
from differentia.cli.output import print_json, show_progress_bar

if TYPE_CHECKING:
    from inference.training.examples import Example

app = typer.Typer()


class MeasuredRole(StrEnum):
    VERIFIER = "verifier"
    PROPOSER = "proposer"


ERROR_LABELS = {
    MeasuredRole.VERIFIER: {
        "error": "1 - CA against random negatives",
        "near_miss_error": "1 - CA against near misses",
    },
    MeasuredRole.PROPOSER: {"error": "names not rated A", "miss_rate": "hypotheses without a name rated A"},
}


@app.command()
def transfer(
    corpus: Annotated[Path, typer.Argument(help="JSON Lines with `text` and a list `labels`.")],
    model: Annotated[MeasuredRole, Option(help="The model to retrain.")] = MeasuredRole.VERIFIER,
    base: Annotated[str, Option(help="The model to start from. By default, the configured one.")] = "",
    train_on: Annotated[
        list[Path] | None, Option(help="A corpus that gives the verdicts instead. It can be repeated.")
    ] = None,
    with_pool: Annotated[bool, Option("--with-pool", help="Also train on the verified pool.")] = False,
    hypotheses: Annotated[int, Option(min=1, help="Labels that get verdicts, and as many to test on.")] = 20,
    verdicts: Annotated[int, Option(min=1, help="For each label that gets verdicts.")] = 100,
    all_layers: Annotated[bool, Option("--all-layers", help="Tune every layer.")] = False,
    steps: Annotated[int | None, Option(min=1, help="By default, fitted to the data's size.")] = None,
    seed: Annotated[int, Option(min=0, max=2**31 - 1)] = 0,
    directory: Annotated[
        Path | None, Option(file_okay=False, help="Keep the run's files here, and resume from them.")
    ] = None,
    as_json: Annotated[bool, Option("--json", help="Print only JSON.")] = False,
) -> None:
    """Retrain a model on simulated verdicts, and measure it on hypotheses that got none.

    Each label becomes "is about LABEL". Its verdicts are on the rows nearest to that, among up to 4,000. The
    test uses up to 2,000 other rows. The verifier ranks up to 20 positives against 20 random negatives, and
    against the 20 nearest ones. The proposer names the positives, and `benchmark judge`'s model rates that.
    """
    from inference.benchmarks import transfer as benchmark
    from inference.runtime import Model, get_base_models
    from inference.training.config import TrainingConfig, Workspace, get_hyperparameters

    models = get_base_models()
    test_corpus, *training_corpora = (
        benchmark.split_corpus(*read_labelled_corpus(path), hypotheses, seed, models.embedder)
        for path in [corpus, *(train_on or [])]
    )
    config = TrainingConfig(
        model.value,
        Model.parse(base) if base else getattr(models, model),
        models,
        get_hyperparameters(model, steps, seed, all_layers=all_layers),
    )
    with TemporaryDirectory() as temporary_directory, show_progress_bar() as progress:
        progress(0, "Simulating verdicts")
        examples = _read_pool_examples() if with_pool else []
        for training_corpus in training_corpora or [test_corpus]:
            examples += benchmark.simulate_verdicts(training_corpus, verdicts)
        workspace = Workspace((directory or Path(temporary_directory)).resolve())
        workspace.directory.mkdir(parents=True, exist_ok=True)
        tasks = benchmark.build_evaluation_tasks(test_corpus)
        result = benchmark.measure_transfer(config, examples, tasks, workspace, progress)
    if as_json:
        print_json(result)
        return
    print(f"Errors on {len(tasks)} hypotheses that got no verdicts:")
    for key, label in ERROR_LABELS[model].items():
        print(f"{result[f'{key}_before']:.3f} -> {result[f'{key}_after']:.3f}  {label}")
    print(f"The gate {'passes' if result['gate']['passed'] else 'refuses'} it. {result['gate']['reason']}")


def _read_pool_examples() -> list[Example]:
    from differentia.stack.session import open_database

    with open_database():
        from annotation.pool.selectors.verified import iter_verified_samples
        from annotation.training.selectors import build_examples

        return build_examples(iter_verified_samples())
