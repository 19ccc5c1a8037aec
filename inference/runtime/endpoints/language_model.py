"""A language model behind an OpenAI-compatible server."""

from collections.abc import Collection, Sequence
from statistics import fmean

import numpy as np
import openai
from numpy.typing import NDArray

from inference.errors import EndpointError, InputError
from inference.progress import Progress, ignore_progress, scale_progress
from inference.runtime.banned_words import compile_banned_pattern
from inference.runtime.endpoints.answers import score_answers
from inference.runtime.endpoints.batch import send_batch
from inference.runtime.endpoints.chat import ChatClient, get_dialect
from inference.runtime.endpoints.continuation import EncodedPrompt, encode_prompt
from inference.runtime.endpoints.replies import Reply
from inference.runtime.endpoints.server_info import fetch_server_info
from inference.runtime.endpoints.transport import Json, Transport
from inference.runtime.endpoints.usage import get_current_usage
from inference.runtime.language import Completion, Prompt, Sampling
from inference.runtime.models import Model

# A completion that has a banned word or ignores its opening is sampled again.
MAX_ATTEMPTS = 4
ANSWER_SAMPLING = Sampling(max_tokens=5, temperature=0)
# The maximum that Azure and OpenAI's reasoning models accept.
TOP_LOGPROB_COUNT = 5
# A batch of this size in which most replies give no answer indicates an unsuitable model.
MIN_BATCH_TO_REJECT = 8


class EndpointModel:
    accelerated = False

    def __init__(self, model: Model, transport: Transport | None = None) -> None:
        self.model = model
        transport = transport or Transport(model.endpoint or "")
        self.fingerprint = fetch_server_info(transport, model.name).fingerprint
        self.client = ChatClient(transport, model.name, get_dialect(self.fingerprint))

    def generate(
        self,
        prompts: Sequence[Prompt],
        sampling: Sampling,
        *,
        banned_words: Sequence[Collection[str]] | None = None,
        progress: Progress = ignore_progress,
    ) -> list[list[Completion]]:
        encoded = [encode_prompt(prompt, self.client) for prompt in prompts]
        patterns = list(map(compile_banned_pattern, sampling.merge_banned_words(len(prompts), banned_words)))
        completions = [[Completion("", False, 0.0)] * sampling.count for _ in prompts]
        pending = [
            (row, column, rng)
            for row in range(len(prompts))
            for column, rng in enumerate(sampling.create_rngs(row))
        ]
        for attempt in range(MAX_ATTEMPTS if sampling.temperature else 1):
            requests = [
                build_request(encoded[row], sampling, int(rng.integers(2**31))) for row, _, rng in pending
            ]
            replies = self._request_replies(
                requests, scale_progress(progress, 1 - 0.1**attempt, 1 - 0.1 ** (attempt + 1)), "Writing"
            )
            rejected = []
            for (row, column, rng), reply in zip(pending, replies, strict=True):
                if reply["finish_reason"] in ("filtered", "reasoning"):
                    continue
                completion, pattern = _build_completion(reply, encoded[row], sampling), patterns[row]
                match = pattern.search(completion.text) if completion and pattern else None
                if completion and match:
                    completion = Completion(
                        completion.text[: match.start()], False, completion.log_probability
                    )
                if completion:
                    completions[row][column] = completion
                if match or not completion:
                    rejected.append((row, column, rng))
            pending = rejected
        return completions

    def compute_log_probabilities(
        self, pairs: Sequence[tuple[Prompt, str]], progress: Progress = ignore_progress
    ) -> list[list[float]]:
        raise InputError("An endpoint cannot score given texts. This method needs a local model.")

    def score_first_tokens(
        self, prompts: Sequence[Prompt], answers: Sequence[str], progress: Progress = ignore_progress
    ) -> NDArray[np.float64]:
        """A prompt whose reply is filtered or gives none of `answers` has equal scores for all of them."""
        encoded = [encode_prompt(prompt, self.client) for prompt in prompts]
        requests = [
            build_request(prompt, ANSWER_SAMPLING, top_logprob_count=TOP_LOGPROB_COUNT) for prompt in encoded
        ]
        rows = [
            score_answers(
                prompt.extract_continuation(reply["text"]) or "",
                [] if prompt.is_instructed else reply["tokens"],
                answers,
            )
            for prompt, reply in zip(
                encoded, self._request_replies(requests, progress, "Checking texts"), strict=True
            )
        ]
        if len(rows) >= MIN_BATCH_TO_REJECT and (unanswered_count := rows.count(None)) > len(rows) / 2:
            raise EndpointError(
                f"{self.model.name} did not answer {' or '.join(answers)} to {unanswered_count:,} of "
                f"{len(rows):,} questions. Use an instruction-tuned model, and check the content filter."
            )
        return np.array([row or [0.0] * len(answers) for row in rows]).reshape(len(rows), len(answers))

    def _request_replies(self, requests: Sequence[Json], progress: Progress, message: str) -> list[Reply]:
        replies = send_batch(
            requests,
            self.client.request_reply,
            fingerprint=self.fingerprint,
            is_cacheable=lambda reply: bool(reply["text"]),
            progress=progress,
            message=message,
        )
        finish_reasons = [reply["finish_reason"] for reply in replies]
        if usage := get_current_usage():
            usage.increment_counters(filtered_count=finish_reasons.count("filtered"))
        if finish_reasons.count("reasoning") > len(replies) / 2:
            raise create_reasoning_error(self.model)
        return replies


def create_reasoning_error(model: Model) -> EndpointError:
    return EndpointError(
        f"{model.name} used its whole token limit for reasoning and gave no reply. "
        "Disable reasoning on the server, or use another model."
    )


def build_request(
    prompt: EncodedPrompt, sampling: Sampling, seed: int = 0, top_logprob_count: int = 1
) -> Json:
    request = prompt.parameters | {"max_tokens": sampling.max_tokens, "temperature": sampling.temperature}
    if prompt.is_instructed:
        request["max_tokens"] += len(prompt.opening) // 2
    if sampling.temperature:
        request["seed"] = seed
        if sampling.top_p < 1:
            request["top_p"] = sampling.top_p
    if "prompt" in request:
        # Chat requests get no `stop`: providers restrict it, and it would match inside reasoning or an
        # opening. Chat models end their replies themselves, whereas a raw completion runs to the limit.
        stop = {"stop": list(sampling.stop)[:4]} if sampling.stop else {}
        return request | stop | {"logprobs": top_logprob_count}
    if sampling.response_schema:
        function = openai.pydantic_function_tool(sampling.response_schema)["function"]
        schema = {"name": "reply", "strict": True, "schema": function["parameters"]}
        return request | {"response_format": {"type": "json_schema", "json_schema": schema}}
    return request | {"logprobs": True, "top_logprobs": top_logprob_count}


def _build_completion(reply: Reply, prompt: EncodedPrompt, sampling: Sampling) -> Completion | None:
    """Return the reply up to its first stop string, or None if it does not continue the opening."""
    text = prompt.extract_continuation(reply["text"])
    if text is None:
        return None
    if "messages" in prompt.parameters and not prompt.opening:
        text = text.lstrip()
    stop_index = sampling.find_stop_index(text)
    tokens, discarded_length = list(reply["tokens"]), len(text) - len(text[:stop_index])
    while tokens and len(tokens[-1]["text"]) < discarded_length:
        discarded_length -= len(tokens.pop()["text"])
    return Completion(
        text[:stop_index],
        reply["finish_reason"] == "stop" or stop_index is not None,
        fmean([token["log_probability"] for token in tokens] or [0]),
    )
