"""How often `describe` confirms what is false, and how often its intervals cover the truth.

    python benchmarks/describe_errors.py {splits,runs,decoys,coverage} DIRECTORY

DIRECTORY holds abc_headlines.csv, sms_spam.tsv and subj.jsonl.
"""

import argparse
import json
import random
import re
from pathlib import Path

import numpy as np

from annotation.files import read_table
from inference.describe.engine import compare_groups
from inference.describe.groups import Units
from inference.describe.options import Options
from inference.describe.results import HOLDS
from inference.describe.scoring import Scorer
from inference.runtime import get_base_models

type Groups = tuple[list[str], list[str]]

# Each holds for a good share of headlines, which gives chance the most room.
COMMON = (
    "is about crime", "is about politics", "reports bad news", "is about a person", "mentions a place",
    "is about money", "describes a conflict",
)  # fmt: skip
# None of these has to do with any group below.
DECOYS = (
    # The bars for the verifier's sureness were chosen on the first two sets.
    ("is about volcanoes", "is about knitting", "mentions a dentist", "is about tax law", "is about chess",
     "is about beekeeping", "apologises for a delay", "gives directions to a hospital", "is about astronomy",
     "expresses fear of flying"),
    ("is about plumbing", "is about ancient Egypt", "mentions a violin", "is about mortgages",
     "is about glaciers", "asks for a password reset", "is about pottery", "complains about a landlord",
     "is about submarines", "describes a skin rash"),
    ("is about sewing", "is about medieval castles", "mentions a parrot", "is about car insurance",
     "is about earthquakes", "asks for a pay rise", "is about ballet", "complains about a printer",
     "is about coal mining", "describes a haircut"),
)  # fmt: skip
PLANTED_TOPICS = {
    "is about violent crime": r"\b(?:murder|jailed|stabbing|robbery|sentenced)\b",
    "is about sports": r"\b(?:afl|nrl|cricket|tennis|olympics?)\b",
    "is about the weather": r"\b(?:storms?|floods?|rain|cyclone|heatwave)\b",
    "is about education": r"\b(?:schools?|students?|teachers?|university)\b",
}


def check_splits(directory: Path, scorer: Scorer, seeds: range) -> list[bool]:
    """Test seven common hypotheses on random halves: of distinct, of repeated and of paired rows in turn."""
    texts, outcomes = random.Random(0).sample(sorted(set(_read_headlines(directory))), 320), []
    scorer.score_texts(COMMON, texts)
    for seed in seeds:
        a, b, units = _split_randomly(texts, seed)
        options = Options(seed=seed, proposers=(), hypotheses=COMMON)
        outcomes.append(bool(compare_groups(a, b, options, scorer, units=units).descriptions))
    return outcomes


def check_runs(directory: Path, scorer: Scorer, seeds: range) -> list[bool]:
    """Run whole comparisons on the same three kinds of random halves."""
    texts, outcomes = random.Random(0).sample(sorted(set(_read_headlines(directory))), 1000), []
    for seed in seeds:
        a, b, units = _split_randomly(texts, seed)
        descriptions = compare_groups(
            a, b, Options(seed=seed, effort="quick"), scorer, units=units
        ).descriptions
        print(seed, [description.text for description in descriptions], flush=True)
        outcomes.append(bool(descriptions))
    return outcomes


def check_coverage(directory: Path, scorer: Scorer, seeds: range) -> list[bool]:
    """Whether each interval covers the verifier's share over all rows, for topics at 6% against 1.5%."""
    headlines, rng = sorted(set(_read_headlines(directory))), random.Random(0)
    on_topic = [[text for text in headlines if re.search(topic, text)] for topic in PLANTED_TOPICS.values()]
    planted_rows, background = [rng.sample(texts, 75) for texts in on_topic], rng.sample(headlines, 1700)
    a = [text for texts in planted_rows for text in texts[:60]] + background[:760]
    b = [text for texts in planted_rows for text in texts[60:]] + background[760:]
    hypotheses, outcomes = tuple(PLANTED_TOPICS), []
    for seed in seeds:
        # A hypothesis from the pool is tested on its region's core, and a user's own on all rows.
        from_pool = Options(seed=seed, proposers=("pool",), pool=hypotheses)
        options = from_pool if seed % 2 else Options(seed=seed, proposers=(), hypotheses=hypotheses)
        comparison = compare_groups(a, b, options, scorer)
        for description in comparison.descriptions + comparison.unconfirmed:
            for texts, interval in (a, description.interval_a), (b, description.interval_b):
                share = np.mean(scorer.score_texts([description.text], texts) >= HOLDS)
                outcomes.append(bool(interval and interval[0] <= share <= interval[1]))
    return outcomes


def _split_randomly(texts: list[str], seed: int) -> tuple[list[str], list[str], Units | None]:
    rng, half = random.Random(seed), len(texts) // 2
    if seed % 3 == 1:  # frequencies follow Zipf's law
        rows = rng.choices(texts, [1 / rank for rank in range(1, len(texts) + 1)], k=len(texts))
    else:
        rows = rng.sample(texts, len(texts))
    if seed % 3 < 2:
        return rows[:half], rows[half:], None
    # Half of the pairs hold the same text twice.
    return rows[:half], rows[: half // 2] + rows[half + half // 2 :], (range(half), range(half))


def check_decoys(directory: Path, scorer: Scorer, seeds: range) -> list[bool]:
    """Irrelevant hypotheses, in both directions, on groups that really differ."""
    parts = json.loads(Path(__file__).with_name("describe_languages.json").read_bytes())["languages"]
    pairs = {"spam and ham": _read_spam(directory), "reviews and plots": _read_reviews(directory)}
    for language, frames in parts.items():
        a, b = (
            [when.format(what) for what in frames[topic] for when in frames["when"]]
            for topic in ("sport", "food")
        )
        pairs[f"{language}: sport and food"] = a, b
    pairs["German and English"] = pairs["German: sport and food"][0], _read_headlines(directory)
    pairs["Chinese and English"] = pairs["Chinese: sport and food"][0], _read_headlines(directory)
    outcomes = []
    for seed in seeds:
        for name, (a, b) in pairs.items():
            options = Options(seed=seed, both=True, proposers=(), hypotheses=DECOYS[seed])
            confirmed = [
                description.text for description in compare_groups(a, b, options, scorer).descriptions
            ]
            print(name, confirmed, flush=True)
            outcomes += [decoy in confirmed for decoy in DECOYS[seed]]
    return outcomes


def _read_headlines(directory: Path) -> list[str]:
    return read_table(directory / "abc_headlines.csv").get_column("headline")


def _read_spam(directory: Path) -> Groups:
    table = read_table(directory / "sms_spam.tsv")
    return _split_by_label(table.get_column(2), table.get_column(1), "spam")


def _read_reviews(directory: Path) -> Groups:
    table = read_table(directory / "subj.jsonl")
    return _split_by_label(table.get_column("text"), table.get_column("label"), "subjective")


def _split_by_label(texts: list[str], labels: list[str], target: str) -> Groups:
    rows = list(zip(texts, labels, strict=True))
    return [text for text, label in rows if label == target], [
        text for text, label in rows if label != target
    ]


def main() -> None:
    checks = {
        "splits": (check_splits, 300),
        "runs": (check_runs, 21),
        "decoys": (check_decoys, 3),
        "coverage": (check_coverage, 40),
    }
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("check", choices=checks)
    parser.add_argument("directory", type=Path)
    parser.add_argument("--first-seed", type=int, default=0)
    arguments = parser.parse_args()
    check, count = checks[arguments.check]
    outcomes = check(arguments.directory, Scorer(get_base_models()), range(arguments.first_seed, count))
    print(f"{arguments.check}: {sum(outcomes)} of {len(outcomes)} ({np.mean(outcomes):.1%})")


if __name__ == "__main__":
    main()
