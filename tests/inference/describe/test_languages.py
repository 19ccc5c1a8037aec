from dataclasses import replace

import pytest

from inference.describe import engine, languages
from inference.describe.options import Options
from inference.errors import InputError
from inference.runtime import Model, get_base_models
from inference.runtime.models import DEFAULT_MODEL_NAMES
from support.texts import COOKING, SPORTS

RUSSIAN = [f"Наша команда выиграла матч номер {number}" for number in range(48)]
GERMAN = [f"Unsere Mannschaft hat das Spiel nach {number} Minuten gewonnen" for number in range(48)]


@pytest.fixture
def default_models():
    return replace(get_base_models(), verifier=Model(DEFAULT_MODEL_NAMES["verifier"]))


@pytest.mark.parametrize("texts", [RUSSIAN, GERMAN])
def test_other_languages_get_multilingual_models(monkeypatch, default_models, texts):
    monkeypatch.setattr(languages, "get_model_directory", lambda model: None)
    selected = languages.select_models(default_models, SPORTS, texts)
    assert {
        role: getattr(selected, role).name for role in ("verifier", "embedder")
    } == languages.MULTILINGUAL_MODELS
    assert languages.select_models(default_models, SPORTS, COOKING, ["ja", "nein"]) == default_models
    assert languages.select_models(get_base_models(), texts).verifier == get_base_models().verifier


def test_without_multilingual_models_only_exact_rules_are_tested(monkeypatch, default_models):
    def fail_download(model):
        raise InputError("offline")

    monkeypatch.setattr(languages, "get_model_directory", fail_download)
    comparison = engine.describe(RUSSIAN, COOKING, Options(hypotheses=("is about pottery",)), default_models)
    assert comparison.descriptions
    assert all(description.exact for description in comparison.descriptions)
    assert "DIFFERENTIA_VERIFIER_MODEL" in comparison.notes[0]
    assert "is about pottery" in comparison.notes[1]
