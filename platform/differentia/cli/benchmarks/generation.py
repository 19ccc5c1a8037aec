from pathlib import Path
from typing import Annotated

import typer
from typer import Option

from differentia.cli.output import print_json, show_progress_bar

app = typer.Typer()


@app.command()
def benchmark_generation(
    hypotheses: Annotated[int, Option(min=1, max=300, help="How many starter hypotheses to draw.")] = 40,
    skip: Annotated[int, Option(min=0, max=300, help="Leave out the first of them, to run in parts.")] = 0,
    count: Annotated[int, Option(min=1, max=100, help="Samples for each.")] = 15,
    contrasts: Annotated[bool, Option("--contrasts", help="Measure contrast samples instead.")] = False,
    plain: Annotated[int, Option(min=0, help="Also time a plain transformers loop on this many.")] = 0,
    seed: int = 0,
    output: Annotated[Path | None, Option(help="Write the samples here, to be read and labelled.")] = None,
) -> None:
    """Measure the sample generator on starter hypotheses that it was not tuned on. It prints JSON."""
    from annotation.files.write import write_rows
    from inference.benchmarks.generation import (
        compute_quality_metrics,
        measure_generation,
        measure_reference_loop,
        sample_held_out_hypotheses,
    )
    from inference.generation.results import GenerationRequest
    from inference.runtime import current_models, resolve_revision

    models = current_models()
    requests = [
        GenerationRequest(
            entry.text, count, entry.category, entry.forbidden_words, (entry.contrast,) if contrasts else ()
        )
        for entry in sample_held_out_hypotheses(seed)[skip:hypotheses]
        if entry.contrast or not contrasts
    ]
    if not requests or (contrasts and plain):
        raise typer.BadParameter("Leave some hypotheses to measure, and do not use --plain with --contrasts.")
    with show_progress_bar() as progress:
        results, speed = measure_generation(requests, models, progress)
        if output:
            rows = [
                (result.request.hypothesis, sample.text, int(sample.is_positive))
                for result in results
                for sample in result.select_samples()
            ]
            write_rows(output, ["hypothesis", "text", "meant_to_hold"], rows)
        speeds = {"differentia": speed}
        if plain:
            speeds["plain_loop"] = measure_reference_loop(requests[:plain], models, progress)
    print_json(
        {
            "generator": str(resolve_revision(models.generator)),
            "verifier": str(resolve_revision(models.verifier)),
            "hypotheses": len(requests),
            **compute_quality_metrics(results, models),
            "speed": {name: speed.to_dict() for name, speed in speeds.items()},
        }
    )
