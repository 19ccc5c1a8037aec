"""A request for samples, and its result: which samples to keep, and how many more to generate."""

from collections import Counter
from dataclasses import dataclass, field

# Positives are wrong far more often than contrast samples, so they need a higher verifier score.
MIN_POSITIVE_SCORE = 0.92
# Some samples that the verifier disputes are kept, or its training data would only confirm it.
DISPUTED_FRACTION = 0.1
# If it disputes nearly all, it may not recognize the hypothesis. This many are then kept.
MIN_KEPT_COUNT = 5
MIN_AGREEMENT_RATE = 0.15
# Below this agreement rate, the generator is probably following the subject instead of the hypothesis.
MIN_CONDITIONED_AGREEMENT_RATE = 0.4


@dataclass(frozen=True)
class GenerationRequest:
    hypothesis: str
    count: int
    category: str
    forbidden_words: tuple[str, ...] = ()
    # If given, the samples are generated for these claims, and should not satisfy the hypothesis.
    contrasts: tuple[str, ...] = ()
    existing: tuple[str, ...] = ()
    # Verified positives, shown to the generator in preference to its own earlier samples.
    examples: tuple[str, ...] = ()


@dataclass(frozen=True)
class GeneratedSample:
    text: str
    # The verifier's probability that the hypothesis holds. It orders questions and is never a vote.
    score: float
    # The intended label.
    is_positive: bool

    @property
    def disagreement(self) -> float:
        """The distance between the verifier's score and the intended label, from 0 to 1."""
        return 1 - self.score if self.is_positive else self.score

    @property
    def is_disputed(self) -> bool:
        return self.score < MIN_POSITIVE_SCORE if self.is_positive else self.score > 0.5


@dataclass
class GenerationResult:
    request: GenerationRequest
    valid_samples: list[GeneratedSample] = field(default_factory=list)
    completion_count: int = 0
    rejection_counts: Counter[str] = field(default_factory=Counter)
    # Whether the prompts name a subject and a register, which increases diversity.
    is_conditioned: bool = True
    # A capable generator is right more often than the verifier, so the samples that it disputes are kept.
    uses_structured_prompts: bool = False

    def get_texts(self) -> list[str]:
        return [*self.request.existing, *(sample.text for sample in self.valid_samples)]

    def select_samples(self, min_count: int = MIN_KEPT_COUNT) -> list[GeneratedSample]:
        """Return up to `request.count` samples to vote on, including the least disputed of the rest."""
        count = self.request.count
        if self.uses_structured_prompts:
            return self.valid_samples[:count]
        agreed = [sample for sample in self.valid_samples if not sample.is_disputed]
        disputed = sorted(
            (sample for sample in self.valid_samples if sample.is_disputed),
            key=lambda sample: sample.disagreement,
        )
        disputed_count = max(round(count * DISPUTED_FRACTION), min(count, min_count) - len(agreed))
        return [*disputed[:disputed_count], *agreed][:count]

    def count_rejections(self) -> Counter[str]:
        """Return the number of discarded completions by reason."""
        return self.rejection_counts + Counter(
            {"doubted or spare": len(self.valid_samples) - len(self.select_samples())}
        )

    def count_missing(self) -> int:
        """Return how many more samples to generate, which is 0 if the verifier disputes nearly all."""
        if self.uses_structured_prompts:
            return self.request.count - len(self.select_samples())
        valid_count = len(self.valid_samples)
        agreed_count = sum(not sample.is_disputed for sample in self.valid_samples)
        has_enough_evidence = valid_count >= min(self.request.count, 2 * MIN_KEPT_COUNT)
        if has_enough_evidence and agreed_count < MIN_AGREEMENT_RATE * valid_count:
            return 0
        return self.request.count - len(self.select_samples(min_count=0))

    def disable_conditioning_on_low_yield(self) -> None:
        if self.uses_structured_prompts:
            return
        agreed = [sample for sample in self.valid_samples if not sample.is_disputed]
        min_agreed_count = min(MIN_CONDITIONED_AGREEMENT_RATE * self.completion_count, self.request.count)
        if self.is_conditioned and len(agreed) < min_agreed_count:
            self.rejection_counts["doubted or spare"] += len(self.valid_samples) - len(agreed)
            self.valid_samples, self.is_conditioned = agreed, False

    def select_examples(self) -> list[str]:
        """Return verified positives, or else the two best samples so far. Fallback contrasts get none."""
        if self.request.examples:
            return list(self.request.examples)
        agreed = [
            sample
            for sample in self.valid_samples
            if not sample.is_disputed and len(self.request.contrasts) < 2
        ]
        return [sample.text for sample in sorted(agreed, key=lambda sample: sample.disagreement)[:2]]
