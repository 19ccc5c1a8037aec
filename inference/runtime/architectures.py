"""Identifies a model's task from its configuration, before its weights are downloaded."""

from collections.abc import Mapping
from typing import Any

from inference.errors import InputError

# The longest context that a local model is given, whatever it supports.
MAX_CONTEXT_TOKENS = 8192


def get_task(config: Mapping[str, Any]) -> str:
    """Return "classifier", "seq2seq", "causal" or "encoder"."""
    architecture = (config.get("architectures") or [""])[0]
    if architecture.endswith("ForSequenceClassification"):
        return "classifier"
    if config.get("is_encoder_decoder"):
        return "seq2seq"
    # These suffixes decide the task without the import below, which takes seconds.
    if architecture.endswith(("ForCausalLM", "LMHeadModel")):
        return "causal"
    if architecture.endswith(("Model", "ForMaskedLM")):
        return "encoder"
    from transformers.models.auto import modeling_auto

    generative_architectures = {
        *modeling_auto.MODEL_FOR_CAUSAL_LM_MAPPING_NAMES.values(),
        *modeling_auto.MODEL_FOR_IMAGE_TEXT_TO_TEXT_MAPPING_NAMES.values(),
    }
    return "causal" if architecture in generative_architectures else "encoder"


def get_text_config(config: Mapping[str, Any]) -> dict[str, Any]:
    """Return `config` with the entries of its language model, which a multimodal model nests."""
    return {**(config.get("text_config") or {}), **config}


def get_context_tokens(config: Mapping[str, Any]) -> int:
    """Return the maximum token count of a prompt and its completion."""
    config = get_text_config(config)
    # T5's configuration has `n_positions`, but its relative positions impose no limit.
    if "relative_attention_num_buckets" in config:
        return MAX_CONTEXT_TOKENS
    position_count = config.get("max_position_embeddings") or config.get("n_positions")
    return min(position_count or MAX_CONTEXT_TOKENS, MAX_CONTEXT_TOKENS)


def check_model_type(name: str, config: Mapping[str, Any]) -> None:
    """Raise InputError if transformers has no implementation of the model."""
    from transformers.models.auto.configuration_auto import CONFIG_MAPPING_NAMES

    if (model_type := config.get("model_type")) not in CONFIG_MAPPING_NAMES:
        raise InputError(
            f"{name} has model_type {model_type!r}, which this version of transformers does not implement. "
            "A model's own code is never run. Serve it from an endpoint, or choose another model."
        )
