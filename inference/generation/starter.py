"""The starter pool: model-written hypotheses and few-shot examples, shipped in fixtures/."""

import tomllib
from dataclasses import dataclass
from functools import cache
from typing import Any

from inference.paths import get_fixtures_directory

CATEGORIES = ("surface", "grammar", "style", "topic", "intent", "stance", "emotion")


@dataclass(frozen=True)
class StarterHypothesis:
    text: str
    category: str
    forbidden_words: tuple[str, ...]
    contrast: str


@dataclass(frozen=True)
class Example:
    hypothesis: str
    form: str
    subject: str
    sample: str


@cache
def load_starter_hypotheses() -> tuple[StarterHypothesis, ...]:
    return tuple(
        StarterHypothesis(row["text"], category, tuple(row.get("forbidden", ())), row.get("contrast", ""))
        for category, rows in _read_fixture("hypotheses.toml").items()
        for row in rows
    )


@cache
def load_starter_examples(category: str) -> tuple[Example, ...]:
    return tuple(Example(*row) for row in _read_fixture("examples.toml")[category])


def _read_fixture(name: str) -> dict[str, Any]:
    return tomllib.loads((get_fixtures_directory() / "starter_pool" / name).read_text(encoding="utf-8"))
