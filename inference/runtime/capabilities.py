"""Selects the prompt style and prompt size for a language model, without loading it."""

import math
import re
from dataclasses import dataclass
from pathlib import Path

from inference.paths import get_data_directory
from inference.runtime.architectures import get_context_tokens
from inference.runtime.model_files import get_model_directory, read_json_object
from inference.runtime.models import Model
from inference.settings import load_prompt_settings

# The "7B" class starts a little below its nominal size.
MIN_CAPABLE_PARAMETERS = 6.5e9
# Hosted models report no context length. This is a lower bound for current ones.
DEFAULT_CONTEXT_TOKENS = 32_768
REPLY_TOKENS = 2048
BYTES_PER_TOKEN = 3
# Matches "135M" and "8b", but not "8x7b", the active parameters in "30B-A3B" or the context length "1M".
SIZE_IN_NAME = re.compile(r"(?<![a-z\d.])(?!\dm)e?(\d+(?:\.\d+)?)([bm])(?![a-z\d])")


@dataclass(frozen=True)
class Capabilities:
    # Whether the model follows long instructions and writes JSON. Others get short few-shot prompts.
    is_capable: bool
    context_tokens: int

    @property
    def max_prompt_bytes(self) -> int:
        """The UTF-8 size of a prompt that leaves room for a reply of `REPLY_TOKENS`, or half the context."""
        return max(self.context_tokens - REPLY_TOKENS, self.context_tokens // 2) * BYTES_PER_TOKEN


def get_capabilities(model: Model, role: str) -> Capabilities:
    """Return the capabilities of `model`, overridden by the settings of `role`.

    This may query the endpoint or download the model, so the web process must not call it.
    """
    settings = load_prompt_settings(role)
    detected = _detect_endpoint(model) if model.endpoint else _detect_local(get_model_directory(model))
    return Capabilities(
        settings.prompt_style == "capable" if settings.prompt_style else detected.is_capable,
        settings.context_tokens or detected.context_tokens,
    )


def parse_parameter_count(name: str) -> float | None:
    """Return the size in a model name such as "qwen3:8b", or None if it has none."""
    sizes = SIZE_IN_NAME.findall(Path(name).name.lower()) or SIZE_IN_NAME.findall(name.lower())
    return max((float(size) * (1e9 if unit == "b" else 1e6) for size, unit in sizes), default=None)


def _detect_endpoint(model: Model) -> Capabilities:
    from inference.runtime.endpoints.server_info import fetch_server_info
    from inference.runtime.endpoints.transport import Transport

    server = fetch_server_info(Transport(model.endpoint or ""), model.name)
    # Models of undisclosed size are the hosted ones.
    parameter_count = server.parameter_count or parse_parameter_count(server.weights_name) or math.inf
    return Capabilities(
        parameter_count >= MIN_CAPABLE_PARAMETERS, server.context_tokens or DEFAULT_CONTEXT_TOKENS
    )


def _detect_local(directory: Path) -> Capabilities:
    from safetensors import safe_open

    from inference.runtime.tokenizer import load_tokenizer

    parameter_count = 0
    for path in directory.glob("model*.safetensors"):
        with safe_open(path, "numpy") as weights:
            parameter_count += sum(math.prod(weights.get_slice(key).get_shape()) for key in weights.keys())  # noqa: SIM118
    # Retraining tunes a model on the small-model prompts, so it keeps them whatever its size.
    is_tuned = directory.is_relative_to(get_data_directory())
    is_capable = (
        parameter_count >= MIN_CAPABLE_PARAMETERS
        and not is_tuned
        and bool(load_tokenizer(directory).chat_template)
    )
    return Capabilities(is_capable, get_context_tokens(read_json_object(directory / "config.json")))
