"""Changes to a chat request that some provider or model requires.

Model names do not identify a provider's rules reliably, and gateways hide them. So a request is sent in the
most widely accepted form, and adapted when the error message names one of its parameters. An adaptation
that succeeds applies for the rest of the process.
"""

import re
from collections.abc import Callable, Collection
from dataclasses import dataclass

from inference.runtime.endpoints.transport import Json

REASONING_TOKENS = 8192


@dataclass(frozen=True, eq=False)
class Adaptation:
    # Matches the error responses that call for it. None if a reply triggers it instead.
    error_pattern: str | None
    apply: Callable[[Json], Json]


def _remove_parameters(*names: str) -> Callable[[Json], Json]:
    return lambda body: {name: value for name, value in body.items() if name not in names}


def _replace_parameter(name: str, value: object) -> Callable[[Json], Json]:
    return lambda body: body | {name: value} if name in body else body


def _disable_reasoning(body: Json) -> Json:
    # OpenAI, Gemini and Ollama read the first parameter. vLLM and llama.cpp read the second.
    return body | {"reasoning_effort": "none", "chat_template_kwargs": {"enable_thinking": False}}


def _rename_max_tokens(body: Json) -> Json:
    return {"max_completion_tokens" if name == "max_tokens" else name: value for name, value in body.items()}


def _merge_system_message(body: Json) -> Json:
    if len(body.get("messages", ())) < 2 or body["messages"][0]["role"] != "system":
        return body
    system, first, *rest = body["messages"]
    return body | {"messages": [first | {"content": f"{system['content']}\n\n{first['content']}"}, *rest]}


DISABLE_REASONING = Adaptation(None, _disable_reasoning)
ADD_REASONING_TOKENS = Adaptation(
    None, lambda body: body | {"max_tokens": body["max_tokens"] + REASONING_TOKENS}
)

# Applied in this order. The first match wins, so an error that names top_p and temperature removes top_p.
ADAPTATIONS = (
    DISABLE_REASONING,
    ADD_REASONING_TOKENS,
    # For servers whose context is too short for REASONING_TOKENS: without a limit they use what remains.
    Adaptation(
        r"max_tokens.{0,60}too large|maximum context length",
        lambda body: (
            _remove_parameters("max_tokens")(body) if body["max_tokens"] > REASONING_TOKENS else body
        ),
    ),
    # OpenAI's reasoning models.
    Adaptation(r"max_completion_tokens", _rename_max_tokens),
    Adaptation(r"chat_template_kwargs", _remove_parameters("chat_template_kwargs")),
    # OpenAI's reasoning models reject top_p, temperature and logprobs. Anthropic rejects top_p together
    # with temperature, and Gemini rejects seed and logprobs.
    Adaptation(r"top_p", _remove_parameters("top_p")),
    Adaptation(r"temperature", _remove_parameters("temperature")),
    Adaptation(r"seed\b", _remove_parameters("seed")),
    Adaptation(r"logprobs", _remove_parameters("logprobs", "top_logprobs")),
    Adaptation(r"reasoning|think", _replace_parameter("reasoning_effort", "low")),
    Adaptation(r"reasoning|think", _remove_parameters("reasoning_effort")),
    # Servers without JSON schemas, such as `transformers serve`.
    Adaptation(r"response.format|schema", _replace_parameter("response_format", {"type": "json_object"})),
    Adaptation(r"response.format|json.(object|mode)", _remove_parameters("response_format")),
    # Chat templates without a system role.
    Adaptation(r"\bsystem\b|developer instruction|roles must alternate", _merge_system_message),
)


def apply_adaptations(body: Json, adaptations: Collection[Adaptation]) -> Json:
    for adaptation in ADAPTATIONS:
        if adaptation in adaptations:
            body = adaptation.apply(body)
    return body


def find_adaptation(body: Json, applied: set[Adaptation], error_body: str) -> Adaptation | None:
    """Return the first adaptation that `error_body` calls for and that changes the request."""
    rejected_body = apply_adaptations(body, applied)
    for adaptation in ADAPTATIONS:
        pattern = adaptation.error_pattern
        if (
            pattern
            and re.search(pattern, error_body, re.IGNORECASE)
            and apply_adaptations(body, applied | {adaptation}) != rejected_body
        ):
            return adaptation
    return None
