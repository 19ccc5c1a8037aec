from collections.abc import Iterable

from differentia.api.explain import to_list
from inference.errors import InputError
from inference.explain.engine import iter_batches
from inference.explain.models import ExplanationModels
from inference.explain.results import clean_sentence
from inference.explain.samples import generate_near_misses
from inference.generation.wording import normalize_wording
from inference.progress import Progress, ignore_progress
from inference.runtime import ModelSet, current_models


def write_near_misses(
    hypothesis: str,
    positives: str | Iterable[str],
    *,
    seed: int = 0,
    models: ModelSet | None = None,
    progress: Progress = ignore_progress,
) -> list[str | None]:
    """Return a small edit of each of `positives` that should no longer satisfy `hypothesis`.

    An item is None where no edit lowered the verifier's score enough. Bad input raises `InputError`, which is
    a `ValueError`.
    """
    hypothesis = normalize_wording(clean_sentence(hypothesis, "hypothesis"))
    if not isinstance(seed, int):
        raise InputError(f"Parameter 'seed' must be an integer, not {type(seed).__name__}.")
    pairs = [
        (hypothesis, clean_sentence(text, f"positive at index {index}"))
        for index, text in enumerate(to_list(positives))
    ]
    explanation_models = ExplanationModels.load_models(models or current_models(), progress)
    return [
        edit
        for _, batch, batch_progress in iter_batches(pairs, progress)
        for edit in generate_near_misses(batch, explanation_models, seed, batch_progress)
    ]
