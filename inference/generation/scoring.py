from collections.abc import Sequence

from inference.describe.exact import parse_rule
from inference.progress import Progress, ignore_progress
from inference.runtime import ModelSet, load_verifier


def score_satisfaction(
    pairs: Sequence[tuple[str, str]], models: ModelSet, progress: Progress = ignore_progress
) -> list[float]:
    """Return the probability that each (hypothesis, text) holds, by an exact rule or else the verifier."""
    rules = {hypothesis: parse_rule(hypothesis) for hypothesis in {hypothesis for hypothesis, _ in pairs}}
    model_pairs = [(hypothesis, text) for hypothesis, text in pairs if rules[hypothesis] is None]
    scores = iter(load_verifier(models.verifier).score(model_pairs, progress))
    return [float(rule(text) if (rule := rules[hypothesis]) else next(scores)) for hypothesis, text in pairs]
