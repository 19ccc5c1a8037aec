from dataclasses import dataclass, replace
from typing import Literal, get_args

from inference.errors import InputError
from inference.text import replace_invalid_characters, sanitize_text

EffortName = Literal["quick", "normal", "thorough"]
Method = Literal["default", "paper"]

PROPOSERS = ("model", "concepts", "pool", "exact")
MAX_HYPOTHESES = 100
MAX_PHRASE = 300  # characters in a hypothesis or a goal
MAX_TOP = 20


@dataclass(frozen=True, kw_only=True)
class SearchBudget:
    """The bounds on the work of one comparison."""

    embedded_characters: int  # over both groups; a random sample of rows stands for the rest
    extra_region_count: int  # regions that are named beyond `top`
    prompt_count: int  # sets of texts that the proposer sees for the dominant difference
    completion_count: int  # for each prompt and reply opening
    prescreen_count: int  # pool hypotheses that the verifier tries on a few texts of the dominant difference
    # For each round of successive halving: (candidate names, texts of each side).
    dominant_rounds: tuple[tuple[int, int], ...]
    region_rounds: tuple[tuple[int, int], ...]
    sample_sizes: tuple[int, int]  # held-out rows scored for one hypothesis by the interim and final test

    @property
    def counted_characters(self) -> int:
        """The characters in which exact rules are sought. Counting costs far less than embedding."""
        return 8 * self.embedded_characters

    def to_accelerator_budget(self) -> SearchBudget:
        """Return the budget for models on a GPU, where embedding and scoring cost little."""
        first, second = self.sample_sizes
        return replace(
            self, embedded_characters=20 * self.embedded_characters, sample_sizes=(10 * first, 10 * second)
        )


BUDGETS: dict[EffortName, SearchBudget] = {
    "quick": SearchBudget(
        embedded_characters=150_000,
        extra_region_count=0,
        prompt_count=1,
        completion_count=1,
        prescreen_count=0,
        dominant_rounds=((14, 4), (4, 12)),
        region_rounds=((8, 4), (2, 8)),
        sample_sizes=(60, 200),
    ),
    "normal": SearchBudget(
        embedded_characters=1_000_000,
        extra_region_count=2,
        prompt_count=2,
        completion_count=2,
        prescreen_count=150,
        dominant_rounds=((42, 6), (14, 16), (5, 32)),
        region_rounds=((9, 4), (3, 12)),
        sample_sizes=(110, 400),
    ),
    "thorough": SearchBudget(
        embedded_characters=10_000_000,
        extra_region_count=10,
        prompt_count=6,
        completion_count=3,
        prescreen_count=1000,
        dominant_rounds=((160, 10), (50, 24), (16, 56), (6, 120)),
        region_rounds=((24, 8), (8, 16), (4, 32)),
        sample_sizes=(400, 2000),
    ),
}


@dataclass(frozen=True)
class Options:
    top: int = 5
    both: bool = False
    effort: EffortName = "normal"
    seed: int = 0
    goal: str = ""
    hypotheses: tuple[str, ...] = ()  # the user's own, which are always tested
    method: Method = "default"
    pool: tuple[str, ...] | None = None  # curated hypotheses; None is the starter pool
    proposers: tuple[str, ...] = PROPOSERS
    margin: float = 0.0  # the minimum difference between the two shares of a confirmed description
    deduplicate: bool = False  # count copies of a text once in each group

    def __post_init__(self) -> None:
        _check_choice("effort", self.effort, get_args(EffortName))
        _check_choice("method", self.method, get_args(Method))
        for proposer in self.proposers:
            _check_choice("proposer", proposer, PROPOSERS)
        _check_integer("top", self.top, 1, MAX_TOP)
        _check_integer("seed", self.seed, 0, 2**32 - 1)
        if not isinstance(self.margin, int | float) or not 0 <= self.margin < 1:
            raise InputError(f"The margin must be at least 0 and below 1, not {self.margin!r}.")
        if not isinstance(self.goal, str) or len(self.goal) > MAX_PHRASE:
            raise InputError(f"The goal must be a text of at most {MAX_PHRASE} characters.")
        if isinstance(self.hypotheses, str) or len(self.hypotheses) > MAX_HYPOTHESES:
            raise InputError(f"Give hypotheses as a list of at most {MAX_HYPOTHESES}.")
        for hypothesis in self.hypotheses:
            check_wording(hypothesis)
        object.__setattr__(self, "goal", sanitize_text(self.goal, "The goal"))
        object.__setattr__(self, "hypotheses", tuple(map(replace_invalid_characters, self.hypotheses)))

    @property
    def budget(self) -> SearchBudget:
        return BUDGETS[self.effort]


def check_wording(hypothesis: object) -> None:
    if not isinstance(hypothesis, str) or not any(letter.isalnum() for letter in hypothesis):
        raise InputError(f'A hypothesis is a phrase such as "is about sports", not {hypothesis!r:.60}.')
    sanitize_text(hypothesis, "The hypothesis")
    if len(hypothesis) > MAX_PHRASE:
        raise InputError(f"A hypothesis may have {MAX_PHRASE} characters; this one has {len(hypothesis)}.")


def _check_choice(name: str, value: str, choices: tuple[str, ...]) -> None:
    if value not in choices:
        raise InputError(f"The {name} must be one of {', '.join(choices)}, not {value!r}.")


def _check_integer(name: str, value: int, low: int, high: int) -> None:
    if not isinstance(value, int) or not low <= value <= high:
        raise InputError(f"The {name} option must be a whole number from {low} to {high}, not {value!r}.")
