"""Gets replies that conform to a pydantic model from any language model."""

import json
import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

from pydantic import BaseModel

from inference.progress import Progress, ignore_progress, scale_progress
from inference.runtime.language import Chat, LanguageModel, Sampling
from inference.text import replace_invalid_characters

RETRY_TEMPERATURE = 0.7


def generate_structured[Reply: BaseModel](
    language_model: LanguageModel,
    prompts: Sequence[Chat],
    schema: type[Reply],
    *,
    max_tokens: int = 1024,
    temperature: float = 0.7,
    seed: int = 0,
    progress: Progress = ignore_progress,
) -> list[Reply | None]:
    """Return one reply for each prompt, or None where two attempts gave no valid instance of `schema`.

    Pass all prompts in one call: an endpoint receives them concurrently and a local model batches them.
    The schema is appended to each system message, because some servers ignore `response_format`.
    """
    instruction = (
        "Reply with one JSON object, and nothing else, that conforms to this JSON schema:\n"
        + json.dumps(schema.model_json_schema(), ensure_ascii=False)
    )
    # A local model has no constrained decoding, so its reply is started with the first key.
    opening = "" if language_model.model.endpoint else f'{{"{next(iter(schema.model_fields))}":'
    chats = [
        replace(chat, system=f"{chat.system}\n\n{instruction}".lstrip(), reply_start=opening)
        for chat in prompts
    ]
    sampling = Sampling(max_tokens, temperature=temperature, top_p=1, seed=seed, response_schema=schema)
    retry_sampling = replace(sampling, temperature=max(temperature, RETRY_TEMPERATURE), seed=seed + 1)
    replies: list[Reply | None] = [None] * len(chats)
    for attempt_sampling, start, end in ((sampling, 0, 0.9), (retry_sampling, 0.9, 1)):
        pending = [index for index, reply in enumerate(replies) if reply is None]
        completions = language_model.generate(
            [chats[index] for index in pending],
            attempt_sampling,
            progress=scale_progress(progress, start, end),
        )
        for index, (completion,) in zip(pending, completions, strict=True):
            replies[index] = parse_structured(opening + completion.text, schema)
    return replies


def parse_structured[Reply: BaseModel](text: str, schema: type[Reply]) -> Reply | None:
    """Return the first JSON object in `text` that is valid for `schema`, ignoring prose and code fences."""
    decoder = json.JSONDecoder(strict=False)
    for brace in re.finditer(r"\{", text):
        with suppress(ValueError, RecursionError):
            value = json.dumps(decoder.raw_decode(text, brace.start())[0], ensure_ascii=False)
            # JSON can express NUL and unpaired surrogates, which PostgreSQL cannot store.
            return schema.model_validate_json(replace_invalid_characters(value).replace("\\u0000", "\\ufffd"))
    return None
