"""Parses chat and text completion responses into one format."""

import re
from typing import Literal, TypedDict

from inference.runtime.endpoints.transport import Json
from inference.text import replace_invalid_characters

# Servers without a reasoning parser leave the reasoning in the content. Templates may supply its first tag.
INLINE_REASONING = re.compile(r"\A\s*<think>(?:.*?</think>\s*|.*)|\A.*?</think>\s*", re.DOTALL)


class Token(TypedDict):
    text: str
    log_probability: float
    # The most probable tokens at this position, with their log-probabilities.
    alternatives: dict[str, float]


class Reply(TypedDict):
    text: str
    # "reasoning" means that reasoning exhausted the token limit. "filtered" includes refusals.
    finish_reason: Literal["stop", "length", "reasoning", "filtered"]
    # Empty where the server reports no log-probabilities.
    tokens: list[Token]


def create_empty_reply(finish_reason: Literal["reasoning", "filtered"]) -> Reply:
    return Reply(text="", finish_reason=finish_reason, tokens=[])


def parse_reply(response: Json) -> Reply:
    """Raise `LookupError`, `TypeError` or `AttributeError` if `response` is not a completion."""
    choice = response["choices"][0]
    finish_reason = choice.get("finish_reason") or ""
    message = choice.get("message") or {}
    if finish_reason.startswith(("content_filter", "refusal")) or message.get("refusal"):
        return create_empty_reply("filtered")
    is_chat = "text" not in choice
    content = (message.get("content") if is_chat else choice["text"]) or ""
    if isinstance(content, list):  # Mistral's reasoning models return typed chunks.
        content = "".join(chunk["text"] for chunk in content if chunk["type"] == "text")
    text = INLINE_REASONING.sub("", content, count=1) if is_chat else content
    has_reasoning = text != content or _has_separate_reasoning(response, message)
    is_truncated = finish_reason in ("length", "model_length", "error")
    if is_chat and finish_reason == "length" and (has_reasoning or not text):
        return create_empty_reply("reasoning")
    return Reply(
        text=replace_invalid_characters(text),
        finish_reason="length" if is_truncated else "stop",
        # Log-probabilities would include the reasoning's tokens.
        tokens=[] if has_reasoning else _parse_tokens(choice.get("logprobs") or {}),
    )


def _has_separate_reasoning(response: Json, message: Json) -> bool:
    usage = response.get("usage") or {}
    visible_tokens = (usage.get("prompt_tokens") or 0) + (usage.get("completion_tokens") or 0)
    return bool(
        (message.get("reasoning") or message.get("reasoning_content") or "").strip()
        or (usage.get("completion_tokens_details") or {}).get("reasoning_tokens")
        or (usage.get("total_tokens") or 0) > visible_tokens
    )


def _parse_tokens(logprobs: Json) -> list[Token]:
    if "content" in logprobs:
        entries = [
            (entry["token"], entry["logprob"], entry.get("top_logprobs") or ())
            for entry in logprobs["content"] or ()
        ]
        return [
            Token(
                text=text,
                log_probability=log_probability,
                alternatives={item["token"]: item["logprob"] for item in top if item["logprob"] is not None},
            )
            for text, log_probability, top in entries
            if log_probability is not None
        ]
    texts, values = logprobs.get("tokens") or [], logprobs.get("token_logprobs") or []
    alternatives = logprobs.get("top_logprobs") or [{}] * len(texts)
    return [
        Token(text=text, log_probability=value, alternatives=top or {})
        for text, value, top in zip(texts, values, alternatives, strict=False)
        if value is not None
    ]
