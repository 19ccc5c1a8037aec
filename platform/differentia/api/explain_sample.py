from collections.abc import Iterable

from differentia.api.explain import to_list
from inference.errors import InputError
from inference.explain import samples
from inference.explain.models import ExplanationModels
from inference.explain.results import MAX_INSTANTIATION_COUNT, Explanation, clean_sentence
from inference.generation.wording import normalize_wording
from inference.progress import Progress, ignore_progress
from inference.runtime import ModelSet, current_models


def explain_sample(
    hypothesis: str,
    text: str,
    positives: str | Iterable[str] = (),
    *,
    models: ModelSet | None = None,
    progress: Progress = ignore_progress,
) -> Explanation:
    """Return why `text` may not satisfy `hypothesis`, by contrast with `positives`, which do.

    The result's `plausibility` is the probability that the hypothesis holds after all. Bad input
    raises `InputError`, which is a `ValueError`.
    """
    hypothesis, text = (
        normalize_wording(clean_sentence(hypothesis, "hypothesis")),
        clean_sentence(text, "text"),
    )
    positive_texts = [clean_sentence(positive, "positive") for positive in to_list(positives)]
    if len(positive_texts) > MAX_INSTANTIATION_COUNT:
        raise InputError(
            f"There are {len(positive_texts)} positives, and the limit is {MAX_INSTANTIATION_COUNT}."
        )
    explanation_models = ExplanationModels.load_models(models or current_models(), progress)
    return samples.explain_sample(hypothesis, text, positive_texts, explanation_models, progress)
