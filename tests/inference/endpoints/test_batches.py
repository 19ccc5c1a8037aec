"""Concurrency, retries, outages, the reply cache and the request limit."""

import threading
import time
from types import SimpleNamespace

import pytest

from inference.errors import EndpointError, EndpointOutageError, InputError, RequestLimitError
from inference.runtime import Chat, Model, Sampling, load_language_model
from inference.runtime.endpoints import reply_cache, transport
from inference.runtime.endpoints.usage import Usage, track_usage
from inference.settings import EndpointSettings
from support.endpoints import create_error
from support.processes import find_free_port

PROMPTS = [f"confidential text {index}" for index in range(40)]


def generate_texts(server, prompts=PROMPTS, **options):
    groups = load_language_model(server.model).generate(list(map(Chat, prompts)), Sampling(), **options)
    return [completion.text for (completion,) in groups]


def get_prompt_as_reply(request):
    return request.prompt


def test_requests_are_concurrent_and_replies_keep_their_order(start_endpoint):
    barrier = threading.Barrier(EndpointSettings.load().endpoint_concurrency, timeout=60)

    def wait_for_all_requests(request):
        barrier.wait()
        return request.prompt

    assert generate_texts(start_endpoint(wait_for_all_requests)) == PROMPTS


def test_requests_that_wait_in_a_serial_server_do_not_time_out(start_endpoint, monkeypatch):
    lock = threading.Lock()

    def handle_serially(request):
        with lock:
            time.sleep(0.2)
        return request.prompt

    server = start_endpoint(handle_serially)
    load_language_model(server.model)
    # The last of the eight replies takes 1.6 s.
    monkeypatch.setattr(transport, "REPLY_TIMEOUT_SECONDS", 1)
    assert generate_texts(server, PROMPTS[:8]) == PROMPTS[:8]
    assert len(server.chat_requests) == 8


def test_a_rate_limited_request_is_retried_after_the_stated_delay(start_endpoint):
    arrival_times = []

    def reject_first_attempt(request):
        if request.prompt == PROMPTS[7]:
            arrival_times.append(time.monotonic())
            if len(arrival_times) == 1:
                return create_error(429, "Rate limit reached", {"Retry-After": "1"})
        return request.prompt

    server = start_endpoint(reject_first_attempt)
    assert generate_texts(server) == PROMPTS
    assert len(server.chat_requests) == len(PROMPTS) + 1
    assert arrival_times[1] - arrival_times[0] >= 1


@pytest.mark.parametrize("status", [429, 500, 503, 529])
def test_after_an_outage_only_the_missing_replies_are_requested(start_endpoint, status):
    outage = create_error(status, "Try later", {"Retry-After": "600"})
    server = start_endpoint(lambda request: outage if request.prompt == PROMPTS[20] else request.prompt)
    with pytest.raises(EndpointOutageError) as raised:
        generate_texts(server)
    assert not isinstance(raised.value, InputError)
    assert (raised.value.retry_after_seconds, raised.value.host) == (600, f"127.0.0.1:{server.server_port}")

    server.handle_chat = get_prompt_as_reply
    assert generate_texts(server) == PROMPTS
    assert len(server.chat_requests) == len(PROMPTS) + 1


def test_an_unreachable_server_is_an_outage(monkeypatch):
    monkeypatch.setattr(transport, "MAX_RETRIES", 0)
    with pytest.raises(EndpointOutageError, match="Could not reach"):
        load_language_model(Model("mock", endpoint=f"http://127.0.0.1:{find_free_port()}/v1"))


def test_an_error_in_a_successful_response_is_classified_by_its_code(start_endpoint):
    for code, error_type in ((502, EndpointOutageError), (402, EndpointError)):
        server = start_endpoint(lambda request, code=code: create_error(200, "Provider failed", code=code))
        with pytest.raises(error_type, match=f"answered {code}.*Provider failed"):
            generate_texts(server, PROMPTS[:1])


def test_an_exhausted_quota_is_not_an_outage(start_endpoint):
    response = create_error(
        429, "You exceeded your quota", {"retry-after-ms": "1"}, code="insufficient_quota"
    )
    with pytest.raises(EndpointError, match="quota"):
        generate_texts(start_endpoint(lambda request: response), PROMPTS[:1])


def test_cancelling_does_not_wait_for_a_reply(start_endpoint):
    release = threading.Event()
    server = start_endpoint(lambda request: str(release.wait(60)))

    def cancel_once_started(fraction, message):
        if server.chat_requests:
            raise InterruptedError

    with pytest.raises(InterruptedError):
        generate_texts(server, progress=cancel_once_started)
    assert 0 < len(server.chat_requests) <= EndpointSettings.load().endpoint_concurrency
    release.set()


def test_usage_counts_requests_tokens_and_cache_hits(start_endpoint):
    server = start_endpoint(get_prompt_as_reply)
    with track_usage() as usage:
        generate_texts(server, PROMPTS[:5])
        generate_texts(server, PROMPTS[:8])
    assert usage == Usage(request_count=8, cache_hit_count=5, input_tokens=80, output_tokens=16)
    assert usage.format_summary() == "Endpoint requests: 8 sent, 5 cached. Tokens: 80 input, 16 output."


def test_a_batch_over_the_limit_is_refused_before_its_first_request(start_endpoint, monkeypatch):
    monkeypatch.setenv("DIFFERENTIA_ENDPOINT_MAX_REQUESTS", "45")
    server = start_endpoint(get_prompt_as_reply)
    with track_usage(Usage(request_count=6)), pytest.raises(RequestLimitError, match="46 or more"):
        generate_texts(server)
    assert not server.chat_requests
    with track_usage(Usage(request_count=5)):
        assert generate_texts(server) == PROMPTS


def test_the_cache_holds_no_plaintext(start_endpoint, reply_cache_directory):
    generate_texts(start_endpoint(get_prompt_as_reply))
    (path,) = reply_cache_directory.iterdir()
    assert b"confidential" not in path.read_bytes()
    assert reply_cache.derive_cache_key("request").secret != reply_cache.derive_cache_key("other").secret


def test_cached_replies_expire(start_endpoint, monkeypatch):
    server = start_endpoint(get_prompt_as_reply)
    generate_texts(server, PROMPTS[:1])
    monkeypatch.setattr(reply_cache, "time", SimpleNamespace(time=lambda: time.time() + 8 * 86_400))
    generate_texts(server, PROMPTS[:1])
    assert len(server.chat_requests) == 2


def test_the_oldest_replies_are_evicted_from_a_full_cache(monkeypatch):
    cache, keys = reply_cache.ReplyCache(), [reply_cache.derive_cache_key(index) for index in range(10)]
    for key in keys:
        cache.write_reply(key, "reply")
    monkeypatch.setattr(reply_cache, "MAX_BYTES", 1)
    remaining = cache.read_replies(keys)
    assert keys[0] not in remaining
    assert keys[-1] in remaining


def test_the_cache_can_be_disabled(start_endpoint, monkeypatch):
    monkeypatch.setenv("DIFFERENTIA_ENDPOINT_CACHE_DAYS", "0")
    server = start_endpoint(get_prompt_as_reply)
    assert generate_texts(server, PROMPTS[:1]) == generate_texts(server, PROMPTS[:1])
    assert len(server.chat_requests) == 2


def test_other_weights_under_the_same_name_do_not_share_replies(start_endpoint):
    server = start_endpoint(lambda request: "old")
    assert generate_texts(server, ["a"]) == ["old"]
    server.handle_chat, server.model_entry["meta"] = lambda request: "new", {"size": 123}
    assert generate_texts(server, ["a"]) == ["new"]


def test_a_corrupt_cache_does_not_fail_the_request(start_endpoint, reply_cache_directory):
    reply_cache_directory.mkdir()
    (reply_cache_directory / "replies.sqlite").write_text("not a database" * 100)
    assert generate_texts(start_endpoint(get_prompt_as_reply), ["a"]) == ["a"]


def test_invalid_characters_are_replaced_in_both_directions(start_endpoint):
    server = start_endpoint(lambda request: f"{request.prompt}\0\ud800")
    assert generate_texts(server, ["a\ud800"]) == ["a?\ufffd\ufffd"]
