"""Sends HTTP requests through the `openai` library, and converts its exceptions to this project's."""

import json
from contextvars import ContextVar
from functools import lru_cache
from typing import Any

import openai

from inference.errors import EndpointError, EndpointOutageError
from inference.runtime.endpoints.address import Address, get_api_key
from inference.runtime.endpoints.usage import check_request_limit, get_current_usage

type Json = dict[str, Any]

# The library retries connection errors, 408, 409, 429 and 5xx. It obeys a Retry-After of up to two minutes.
MAX_RETRIES = 4
CONNECT_TIMEOUT_SECONDS = 10
# For each request in flight: a server such as Ollama answers one at a time, and the others wait in its queue.
# A retry of a queued request would only lengthen that queue.
REPLY_TIMEOUT_SECONDS = 300.0
MAX_REPLY_TIMEOUT_SECONDS = 3600
MAX_DETAIL_LENGTH = 400
HINTS = {
    401: "Check DIFFERENTIA_ENDPOINT_KEY, or the role's own key.",
    404: "Check the model name, and the URL, which usually ends in /v1.",
}

in_flight_count = ContextVar("in_flight_count", default=1)


class RejectedRequestError(EndpointError):
    """A response whose status is neither success nor a temporary failure."""

    def __init__(self, message: str, status_code: int = 0, body: str = "") -> None:
        super().__init__(message)
        self.status_code = status_code
        self.body = body


class Transport:
    def __init__(self, url: str, *, max_retries: int | None = None) -> None:
        self.address = Address.parse(url)
        self._api_key = get_api_key(url)
        self._client = _create_client(url, self._api_key, MAX_RETRIES if max_retries is None else max_retries)

    def post(self, path: str, body: Json) -> Json:
        """Send a billable request, and add it to the current job's usage."""
        usage = get_current_usage()
        if usage:
            check_request_limit(usage.request_count + 1)
        response = self.fetch_json(path, body)
        if usage:
            tokens = response.get("usage") or {}
            input_tokens = tokens.get("prompt_tokens") or 0
            # Gemini includes reasoning tokens only in the total.
            output_tokens = max(
                tokens.get("completion_tokens") or 0, (tokens.get("total_tokens") or 0) - input_tokens
            )
            usage.increment_counters(request_count=1, input_tokens=input_tokens, output_tokens=output_tokens)
        return response

    def fetch_json(self, path: str, body: Json | None = None) -> Json:
        """Return the JSON object from a GET request, or from a POST request if `body` is given."""
        seconds = min(REPLY_TIMEOUT_SECONDS * in_flight_count.get(), MAX_REPLY_TIMEOUT_SECONDS)
        options: openai.RequestOptions = {"timeout": openai.Timeout(seconds, connect=CONNECT_TIMEOUT_SECONDS)}
        try:
            if body is None:
                response = self._client.get(path, cast_to=object, options=options)
            else:
                # Unpaired surrogates in users' texts cannot be encoded as UTF-8.
                encodable = json.loads(json.dumps(body, ensure_ascii=False).encode(errors="replace"))
                response = self._client.post(path, body=encodable, cast_to=object, options=options)
        except openai.APIConnectionError as error:
            reason = self._redact_key(str(error.__cause__ or error))
            message = f"Could not reach the endpoint {self.address.host}: {reason}"
            raise EndpointOutageError(message, self.address.host) from error
        except openai.APIStatusError as error:
            retry_after = error.response.headers.get("retry-after", "")
            raise self._create_status_error(error.status_code, error.response.text, retry_after) from error
        except ValueError as error:
            raise self.create_format_error() from error
        if not isinstance(response, dict):
            raise self.create_format_error()
        match response:
            case {"error": {"code": int(status)}}:  # OpenRouter reports an upstream failure with status 200.
                raise self._create_status_error(status, json.dumps(response["error"]))
        return response

    def create_format_error(self) -> EndpointError:
        return EndpointError(
            f"The response of the endpoint {self.address.host} is not in the OpenAI format. {HINTS[404]}"
        )

    def _create_status_error(self, status: int, body: str, retry_after: str = "") -> Exception:
        host, body = self.address.host, self._redact_key(body)
        message = f"The endpoint {host} answered {status}: {' '.join(body.split())[:MAX_DETAIL_LENGTH]}"
        # OpenAI uses 429 for an account without credit too. 501 is llama.cpp's answer to a disabled route.
        if (
            (status in (408, 409, 429) or status >= 500)
            and status != 501
            and "insufficient_quota" not in body
        ):
            return EndpointOutageError(message, host, int(retry_after) if retry_after.isdecimal() else 0)
        return RejectedRequestError(f"{message} {HINTS.get(status, '')}".strip(), status, body)

    def _redact_key(self, text: str) -> str:
        return text.replace(self._api_key, "[key]") if len(self._api_key) >= 8 else text


@lru_cache(maxsize=16)
def _create_client(url: str, api_key: str, max_retries: int) -> openai.OpenAI:
    address = Address.parse(url)
    # The library would fill these from the OPENAI_* variables, which may belong to another provider.
    headers: dict[str, Any] = dict.fromkeys(("OpenAI-Organization", "OpenAI-Project"), openai.omit)
    if api_key and "api-version" in address.query:
        headers["api-key"] = api_key  # Azure's versioned API takes the key in this header.
    return openai.OpenAI(
        base_url=address.base_url,
        api_key=api_key or "none",
        default_query=address.query,
        default_headers=headers,
        max_retries=max_retries,
        # A redirect would send texts to a host that the privacy notice does not name.
        http_client=openai.DefaultHttpxClient(follow_redirects=False),
    )
