"""Each mock reproduces a provider's documented or reported behaviour."""

from dataclasses import replace

import pytest
from pydantic import BaseModel

from inference.errors import EndpointError
from inference.runtime import Chat, Completion, Model, Sampling, generate_structured, load_language_model
from support.endpoints import Response, create_error, create_reply

SAMPLING = Sampling(max_tokens=20, stop=["\n", "."])
QUESTION = Chat("Name a fruit.", "Be brief.")


class Fruit(BaseModel):
    name: str


def generate_one(server, prompt=QUESTION, sampling=SAMPLING):
    ((completion,),) = load_language_model(server.model).generate([prompt], sampling)
    return completion


def create_fruit_reply(request):
    return (
        '```json\n{"name": "Apple"}\n```'
        if "JSON schema" in str(request.body["messages"])
        else "Apple.\nAnything else?"
    )


def simulate_openai_reasoning(request):
    body = request.body
    if "max_tokens" in body:
        message = "Unsupported parameter: 'max_tokens' is not supported with this model."
        return create_error(400, f"{message} Use 'max_completion_tokens' instead.")
    if name := next(
        (name for name in ("stop", "temperature", "top_p", "chat_template_kwargs") if name in body), None
    ):
        return create_error(400, f"Unsupported parameter: '{name}' is not supported with this model.")
    if "logprobs" in body:
        return create_error(403, "You are not allowed to request logprobs from this model")
    if body.get("reasoning_effort") == "none":
        return create_error(
            400, "Unsupported value: 'reasoning_effort' does not support 'none' with this model."
        )
    if body["max_completion_tokens"] < 2000:
        return create_error(
            400, "Could not finish the message because max_tokens or model output limit was reached."
        )
    return create_fruit_reply(request)


def simulate_anthropic(request):
    if any(not stop.strip() for stop in request.body.get("stop", ())):
        return create_error(400, "stop_sequences: each stop sequence must contain non-whitespace")
    if {"temperature", "top_p"} <= set(request.body):
        return create_error(400, "`temperature` and `top_p` cannot both be specified for this model.")
    return create_fruit_reply(request)


def simulate_gemini(request):
    if names := {"seed", "logprobs", "top_logprobs"} & set(request.body):
        lines = [
            f'Invalid JSON payload received. Unknown name "{name}": Cannot find field.' for name in names
        ]
        return Response([{"error": {"code": 400, "message": "\n".join(lines)}}], 400)
    return create_fruit_reply(request)


def simulate_ollama_thinking(request):
    if request.body.get("reasoning_effort") != "none":
        return create_reply("", "length", reasoning="The user wants a fruit")
    return create_fruit_reply(request)


def simulate_vllm_thinking(request):
    if request.body.get("chat_template_kwargs") != {"enable_thinking": False}:
        return create_reply(None, "length", reasoning_content="The user wants a fruit")
    return create_fruit_reply(request)


def simulate_inline_thinking_with_short_context(request):
    if request.body.get("max_tokens", 0) > 4096:
        return create_error(400, "'max_tokens' or 'max_completion_tokens' is too large.")
    if {"max_tokens", "max_completion_tokens"} & set(request.body):
        return create_reply("<think>\nThe user wants a fruit.", "length")
    return f'<think>\nPerhaps {{"name": "Pear"}}.\n</think>\n\n{create_fruit_reply(request)}'


def simulate_no_system_role(request):
    if request.body["messages"][0]["role"] == "system":
        return create_error(400, "System role not supported")
    return (
        create_fruit_reply(request) if request.prompt.startswith("Be brief.") else "The instruction was lost"
    )


def simulate_no_json_schema(request):
    if request.body.get("response_format", {}).get("type") == "json_schema":
        return create_error(400, "This response_format type is unavailable now")
    return create_fruit_reply(request)


def simulate_no_response_format(request):
    if "response_format" in request.body:
        return create_error(400, "Unrecognized request argument supplied: response_format")
    return create_fruit_reply(request)


@pytest.mark.parametrize(
    "provider",
    [
        simulate_openai_reasoning,
        simulate_anthropic,
        simulate_gemini,
        simulate_ollama_thinking,
        simulate_vllm_thinking,
        simulate_inline_thinking_with_short_context,
        simulate_no_system_role,
        simulate_no_json_schema,
        simulate_no_response_format,
    ],
)
def test_requests_are_adapted_once_for_each_provider(start_endpoint, provider):
    server = start_endpoint(provider)
    assert generate_one(server) == Completion("Apple", True, 0)
    assert generate_structured(load_language_model(server.model), [QUESTION], Fruit) == [Fruit(name="Apple")]

    server.chat_requests.clear()
    assert generate_one(server, sampling=replace(SAMPLING, seed=1)).text == "Apple"
    assert len(server.chat_requests) == 1


def test_only_the_rejected_parameter_is_removed(start_endpoint):
    server = start_endpoint(simulate_anthropic)
    generate_one(server)
    first, second = (set(request.body) for request in server.chat_requests)
    assert first - second == {"top_p"}


def test_an_invalid_request_does_not_alter_later_requests(start_endpoint):
    server = start_endpoint(
        lambda request: (
            create_error(400, f"Too long: {request.body}") if "long" in request.prompt else "Apple"
        )
    )
    with pytest.raises(EndpointError, match="answered 400"):
        generate_one(server, Chat("A long prompt"))
    generate_one(server)
    assert {"temperature", "top_p", "seed", "max_tokens"} <= set(server.chat_requests[-1].body)


def test_a_model_that_only_reasons_raises_an_error(start_endpoint):
    server = start_endpoint(lambda request: create_reply("", "length", reasoning="Hmm"))
    with pytest.raises(EndpointError, match="whole token limit for reasoning"):
        generate_one(server)


@pytest.mark.parametrize("suffix", ["", "/", "/chat/completions"])
def test_an_azure_url_keeps_its_query(start_endpoint, monkeypatch, suffix):
    server = start_endpoint(create_fruit_reply)
    server.url = server.url.replace("/v1", f"/openai/deployments/mock{suffix}?api-version=2024-10-21")
    server.configure_roles(monkeypatch, "generator")
    monkeypatch.setenv("DIFFERENTIA_ENDPOINT_KEY", "azure-key")
    generate_one(server)
    (request,) = server.chat_requests
    assert (request.path, request.query) == (
        "/openai/deployments/mock/chat/completions",
        "api-version=2024-10-21",
    )
    assert request.headers["api-key"] == "azure-key"


@pytest.mark.parametrize(
    "response",
    [
        create_reply("Apple. And", "content_filter"),
        create_reply(None, refusal="I can't help with that."),
        create_error(400, "The response was filtered", code="content_filter"),
        create_error(403, "Your input was flagged", metadata={"flagged_input": "blocked"}),
    ],
)
def test_a_filtered_reply_is_unfinished_and_the_others_are_kept(start_endpoint, response):
    server = start_endpoint(lambda request: response if request.prompt == "blocked" else "Pear")
    (blocked,), (allowed,) = load_language_model(server.model).generate([Chat("blocked"), QUESTION], SAMPLING)
    assert (blocked, allowed) == (Completion("", False, 0), Completion("Pear", True, 0))


@pytest.mark.parametrize(
    ("reply", "expected"),
    [
        ("Each text is about cats.", Completion(" cats", True, 0)),
        ('"each text is about cats"', Completion(" cats", True, 0)),
        ("**Each text is about** cats.", Completion(" cats", True, 0)),
        ("says the device stopped working.", Completion("", False, 0)),
        ("Each text says the device stopped working.", Completion("", False, 0)),
        ("Each text is aboutish cats.", Completion("", False, 0)),
    ],
)
def test_a_reply_counts_only_if_it_continues_the_opening(start_endpoint, reply, expected):
    server = start_endpoint(lambda request: reply)
    assert generate_one(server, Chat("What do they share?", reply_start="Each text is about")) == expected
    assert generate_one(server, "Words: cat\nEach text is about") == expected


@pytest.mark.parametrize(
    "reply", ["Fish swim.", "Correct statement: Fish swim.", "**Correct statement:**\nFish swim."]
)
def test_a_reply_may_omit_or_repeat_a_label(start_endpoint, reply):
    server = start_endpoint(lambda request: reply)
    assert generate_one(server, "Incorrect statement: Fish fly.\nCorrect statement:").text == " Fish swim"


def test_ollama_gets_a_prefilled_chat_because_it_wraps_raw_completions(start_endpoint):
    def complete_assistant_message(request):
        assert request.body["messages"][-1]["role"] == "assistant"
        return create_reply(" four, five" if "three" in request.prompt else " cats.")

    server = start_endpoint()
    server.routes["/chat/completions"] = complete_assistant_message
    server.routes["/completions"] = lambda request: Response({"choices": [{"text": "It looks like"}]})
    assert generate_one(server, "Words: cat\nEach text is about").text == " cats"


def test_the_log_probability_excludes_tokens_after_the_stop(start_endpoint):
    tokens = [{"token": text, "logprob": value} for text, value in [("Apple", -1), (".", -3), (" Yum", -20)]]
    server = start_endpoint(lambda request: create_reply("Apple. Yum", logprobs={"content": tokens}))
    assert generate_one(server) == Completion("Apple", True, -2)


def test_a_banned_word_is_sampled_again(start_endpoint):
    replies = iter(["An apple", "A pear"])
    server = start_endpoint(lambda request: next(replies))
    assert generate_one(server, sampling=replace(SAMPLING, banned_words=["APPLE"])).text == "A pear"


@pytest.mark.parametrize(
    "response",
    [
        Response(b"<html>", headers={"Content-Type": "text/html"}),
        Response(b"{"),
        Response({"choices": []}),
        Response([]),
    ],
)
def test_a_response_in_another_format_raises_an_error(start_endpoint, response):
    with pytest.raises(EndpointError, match="not in the OpenAI format"):
        generate_one(start_endpoint(lambda request: response))


def test_each_key_goes_only_to_its_own_server(start_endpoint, monkeypatch):
    generator, verifier, replaced = (start_endpoint(create_fruit_reply) for _ in range(3))
    generator.configure_roles(monkeypatch, "generator")
    verifier.configure_roles(monkeypatch, "verifier")
    monkeypatch.setenv("DIFFERENTIA_ENDPOINT_KEY", "shared-key")
    monkeypatch.setenv("DIFFERENTIA_VERIFIER_KEY", "verifier-key")
    monkeypatch.setenv("OPENAI_API_KEY", "unrelated")
    monkeypatch.setenv("OPENAI_ORG_ID", "unrelated")
    for server, key in ((generator, "shared-key"), (verifier, "verifier-key"), (replaced, "none")):
        generate_one(server)
        assert {request.headers["authorization"] for request in server.requests} == {f"Bearer {key}"}
        assert "unrelated" not in str(server.requests)


def test_credentials_in_the_url_use_basic_authentication(start_endpoint):
    server = start_endpoint(create_fruit_reply)
    server.url = server.url.replace("//", "//user:secret@")
    generate_one(server)
    assert server.chat_requests[0].headers["authorization"] == "Basic dXNlcjpzZWNyZXQ="


def test_an_error_message_omits_the_key(start_endpoint, monkeypatch):
    server = start_endpoint(lambda request: create_error(401, "Incorrect API key provided: secret-key"))
    server.configure_roles(monkeypatch, "generator")
    monkeypatch.setenv("DIFFERENTIA_ENDPOINT_KEY", "secret-key")
    with pytest.raises(EndpointError, match=r"provided: \[key\].*DIFFERENTIA_ENDPOINT_KEY"):
        generate_one(server)


def test_a_redirect_is_not_followed(start_endpoint):
    target = start_endpoint(create_fruit_reply)
    server = start_endpoint(lambda request: Response({}, 307, {"Location": f"{target.url}/chat/completions"}))
    with pytest.raises(EndpointError, match="answered 307"):
        generate_one(server)
    assert not target.requests


@pytest.mark.parametrize("url", ["no-scheme", "127.0.0.1:8000/v1", "http://", "http://127.0.0.1:port/v1"])
def test_a_malformed_url_is_an_input_error(url):
    with pytest.raises(ValueError, match="must have the form"):
        load_language_model(Model("mock", endpoint=url))
