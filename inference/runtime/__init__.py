"""Loads and runs models. Importing this package does not import torch; loading a model may.

Pass all prompts or pairs in one call, with their shared text first, so that they are batched and a common
prefix is computed once. Where a model is `accelerated`, a call should carry thousands of them.
"""

from inference.runtime.capabilities import Capabilities, get_capabilities
from inference.runtime.language import Chat, Completion, LanguageModel, Prompt, Sampling
from inference.runtime.loading import (
    load_embedder,
    load_language_model,
    load_masked_model,
    load_verifier,
    unload_models,
)
from inference.runtime.model_files import get_model_directory, resolve_revision
from inference.runtime.models import (
    ROLES,
    Model,
    ModelSet,
    current_models,
    get_base_models,
    write_promoted_models,
)
from inference.runtime.structured import generate_structured
from inference.runtime.verifier import Verifier, VerifierSettings, format_pairwise_prompt

__all__ = [
    "ROLES",
    "Capabilities",
    "Chat",
    "Completion",
    "LanguageModel",
    "Model",
    "ModelSet",
    "Prompt",
    "Sampling",
    "Verifier",
    "VerifierSettings",
    "current_models",
    "format_pairwise_prompt",
    "generate_structured",
    "get_base_models",
    "get_capabilities",
    "get_model_directory",
    "load_embedder",
    "load_language_model",
    "load_masked_model",
    "load_verifier",
    "resolve_revision",
    "unload_models",
    "write_promoted_models",
]
