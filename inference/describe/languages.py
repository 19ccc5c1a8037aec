"""Selects models that can read the language of the texts."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import batched

import chardet

from inference.describe.scoring import PASSAGE_CHARACTERS
from inference.errors import InputError
from inference.runtime import Model, ModelSet, get_model_directory
from inference.runtime.models import DEFAULT_MODEL_NAMES
from inference.text import replace_invalid_characters

MULTILINGUAL_MODELS = {
    "verifier": "MoritzLaurer/mDeBERTa-v3-base-xnli-multilingual-nli-2mil7",
    "embedder": "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2",
}
SAMPLE_SIZE = 200
TEXTS_PER_DETECTION = 10  # one short text is too little evidence of a language
MIN_DETECTION_CHARACTERS = 200


class UnreadableLanguageError(InputError):
    """The texts are not English, and no multilingual model could be downloaded."""


def is_english(texts: Sequence[str]) -> bool:
    """Whether at least half of an evenly spaced sample is English, or too short to tell."""
    sample = list(dict.fromkeys(texts[:: max(1, len(texts) // SAMPLE_SIZE)]))
    chunks = [
        replace_invalid_characters(" ".join(text[:PASSAGE_CHARACTERS] for text in chunk)).encode()
        for chunk in batched(sample, max(TEXTS_PER_DETECTION, len(sample) // 5))
    ]
    languages = [
        chardet.detect(chunk)["language"] for chunk in chunks if len(chunk) >= MIN_DETECTION_CHARACTERS
    ]
    return 2 * sum(language in ("en", None) for language in languages) >= len(languages)


def select_models(models: ModelSet, *groups: Sequence[str]) -> ModelSet:
    """Replace the default English verifier and embedder if any group is in another language.

    A model that the user has set or retrained is kept. Raises `UnreadableLanguageError` if a download fails.
    """
    roles = [role for role in MULTILINGUAL_MODELS if getattr(models, role).name == DEFAULT_MODEL_NAMES[role]]
    if not roles or all(map(is_english, groups)):
        return models
    replacements = {role: Model(MULTILINGUAL_MODELS[role]) for role in roles}
    try:
        for model in replacements.values():
            get_model_directory(model)
    except InputError as error:
        raise UnreadableLanguageError(
            "The texts are not in English, and the multilingual models could not be downloaded, so only "
            "exact descriptions can be confirmed. Set DIFFERENTIA_VERIFIER_MODEL and "
            "DIFFERENTIA_EMBEDDER_MODEL to models that read this language."
        ) from error
    return replace(models, **replacements)
