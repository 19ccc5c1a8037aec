"""Gets a reply to one generation request, adapting the request until the server accepts it."""

import re
from dataclasses import dataclass, field
from functools import lru_cache

from inference.runtime.endpoints.adaptations import (
    ADD_REASONING_TOKENS,
    DISABLE_REASONING,
    Adaptation,
    apply_adaptations,
    find_adaptation,
)
from inference.runtime.endpoints.replies import Reply, create_empty_reply, parse_reply
from inference.runtime.endpoints.server_info import fetch_optional
from inference.runtime.endpoints.transport import Json, RejectedRequestError, Transport

# vLLM needs these to continue a final assistant message. llama.cpp and Ollama do so without them.
PREFILL_PARAMETERS = {"continue_final_message": True, "add_generation_prompt": False}
PROBE_OPENING = "one, two, three,"
FILTERED_PROMPT = re.compile(r'"(content_filter|content_policy_violation|invalid_prompt|flagged_input)"')
REASONING_EXHAUSTED = "max_tokens or model output limit was reached"


@dataclass
class Dialect:
    """What this process has learned about one served model."""

    adaptations: set[Adaptation] = field(default_factory=set)
    supports_prefill: bool | None = None
    supports_raw_completion: bool | None = None


@lru_cache(maxsize=32)
def get_dialect(fingerprint: str) -> Dialect:
    return Dialect()


@dataclass(frozen=True)
class ChatClient:
    transport: Transport
    model_name: str
    dialect: Dialect

    def request_reply(self, request: Json) -> Reply:
        """Send `request` to `/chat/completions` if it has `messages`, and otherwise to `/completions`."""
        body, adaptations = request | {"model": self.model_name}, set(self.dialect.adaptations)
        while True:
            try:
                reply = self._post_completion(
                    apply_adaptations(body, adaptations if "messages" in body else ())
                )
            except RejectedRequestError as error:
                is_adaptable = error.status_code in (400, 403, 422) and "messages" in body
                if not (is_adaptable and (adaptation := find_adaptation(body, adaptations, error.body))):
                    raise
                adaptations.add(adaptation)
                continue
            remaining = [
                step for step in (DISABLE_REASONING, ADD_REASONING_TOKENS) if step not in adaptations
            ]
            if reply["finish_reason"] != "reasoning" or not remaining:
                # Stored only now, so that one invalid request does not alter the later ones.
                self.dialect.adaptations = self.dialect.adaptations | adaptations
                return reply
            adaptations.add(remaining[0])

    def can_prefill(self) -> bool:
        """Return whether the server continues a final assistant message. Probes it once."""
        if self.dialect.supports_prefill is None:
            messages = [
                {"role": "user", "content": "Count from one to ten."},
                {"role": "assistant", "content": f"Here I go: {PROBE_OPENING}"},
            ]
            text = self._send_probe("chat/completions", {"messages": messages, **PREFILL_PARAMETERS})
            self.dialect.supports_prefill = text.removeprefix(messages[-1]["content"]).startswith(" four")
        return self.dialect.supports_prefill

    def can_complete_raw_text(self) -> bool:
        """Return whether `/completions` continues a text, which Ollama's does not. Probes it once."""
        if self.dialect.supports_raw_completion is None:
            text = self._send_probe("completions", {"prompt": PROBE_OPENING})
            self.dialect.supports_raw_completion = text.startswith(" four")
        return self.dialect.supports_raw_completion

    def _send_probe(self, path: str, request: Json) -> str:
        body = request | {"model": self.model_name, "max_tokens": 3, "temperature": 0}
        try:
            return parse_reply(fetch_optional(self.transport, path, body))["text"]
        except LookupError, TypeError, AttributeError:
            return ""

    def _post_completion(self, body: Json) -> Reply:
        try:
            response = self.transport.post("chat/completions" if "messages" in body else "completions", body)
        except RejectedRequestError as error:
            if FILTERED_PROMPT.search(error.body):
                return create_empty_reply("filtered")
            if REASONING_EXHAUSTED in error.body:
                return create_empty_reply("reasoning")
            raise
        try:
            return parse_reply(response)
        except (LookupError, TypeError, AttributeError) as error:
            raise self.transport.create_format_error() from error
