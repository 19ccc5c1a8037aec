"""Capabilities, structured replies, and the verifier and embedder as endpoints."""

import math

import numpy as np
import pytest
from pydantic import BaseModel

from inference.errors import EndpointError, InputError
from inference.runtime import (
    Capabilities,
    Chat,
    Model,
    generate_structured,
    get_base_models,
    get_capabilities,
    load_embedder,
    load_language_model,
    load_verifier,
)
from inference.runtime.structured import parse_structured
from support.endpoints import Response, create_reply
from support.replay import run_replay_endpoint


class Fruit(BaseModel):
    name: str


@pytest.mark.parametrize(
    ("name", "is_capable"),
    [
        ("gpt-5.1", True),
        ("claude-sonnet-4-5[1m]", True),
        ("qwen3:8b", True),
        ("Qwen/Qwen3-30B-A3B", True),
        ("mixtral-8x7b", True),
        ("llama3.2:3b", False),
        ("gemma-3n-E4B-it", False),
        ("HuggingFaceTB/SmolLM2-1.7B-Instruct", False),
        ("/hub/models--HuggingFaceTB--SmolLM2-135M-Instruct/snapshots/12fd25", False),
    ],
)
def test_the_size_in_the_name_selects_the_prompt_style(start_endpoint, name, is_capable):
    server = start_endpoint()
    del server.routes["/models"]
    assert get_capabilities(Model(name, endpoint=server.url), "proposer") == Capabilities(is_capable, 32_768)


@pytest.mark.parametrize(
    ("entry", "expected"),
    [
        ({"id": "model.gguf", "meta": {"n_params": 1_700_000_000, "n_ctx": 8192}}, Capabilities(False, 8192)),
        ({"id": "mock", "root": "Qwen/Qwen3-0.6B", "max_model_len": 40_960}, Capabilities(False, 40_960)),
        ({"id": "mock:latest", "owned_by": "library"}, Capabilities(False, 4096)),
    ],
    ids=["llama.cpp", "vLLM", "Ollama"],
)
def test_server_metadata_identifies_a_small_model_under_an_alias(start_endpoint, entry, expected):
    server = start_endpoint()
    server.model_entry = entry
    server.routes["/api/show"] = lambda request: Response({"model_info": {"general.parameter_count": 3e9}})
    assert get_capabilities(server.model, "proposer") == expected


def test_settings_override_the_capabilities_of_one_role(monkeypatch):
    model = get_base_models().proposer
    monkeypatch.setenv("DIFFERENTIA_PROPOSER_PROMPT_STYLE", "capable")
    monkeypatch.setenv("DIFFERENTIA_PROPOSER_CONTEXT_TOKENS", "4096")
    assert get_capabilities(model, "proposer") == Capabilities(True, 4096)
    assert get_capabilities(model, "generator") == Capabilities(False, 8192)
    for name, value in (("CONTEXT_TOKENS", "4k"), ("PROMPT_STYLE", "big")):
        monkeypatch.setenv(f"DIFFERENTIA_PROPOSER_{name}", value)
        with pytest.raises(InputError, match=f"DIFFERENTIA_PROPOSER_{name} is invalid"):
            get_capabilities(model, "proposer")
        monkeypatch.delenv(f"DIFFERENTIA_PROPOSER_{name}")


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ('Use {braces}: {"name": "a {b}"} Done.', Fruit(name="a {b}")),
        ('{"reply": {"name": "a"}}', Fruit(name="a")),
        ('{"name": "a\\u0000\\ud800"}', Fruit(name="a\ufffd\ufffd")),
        ('{"name": "a', None),
        ('{"name": 1}', None),
    ],
)
def test_the_first_valid_json_object_is_parsed(text, expected):
    assert parse_structured(text, Fruit) == expected


def test_an_invalid_structured_reply_is_requested_once_more(start_endpoint):
    replies = {"a": iter([{"name": "a"}]), "b": iter(["no", {"name": "b"}]), "c": iter(["no", "no"])}
    server = start_endpoint(lambda request: next(replies[request.prompt[0]]))
    fruits = generate_structured(load_language_model(server.model), list(map(Chat, replies)), Fruit)
    assert fruits == [Fruit(name="a"), Fruit(name="b"), None]
    schema = server.chat_requests[0].body["response_format"]["json_schema"]["schema"]
    assert (schema["required"], schema["additionalProperties"]) == (["name"], False)


def test_a_local_model_gives_structured_replies():
    prompt = Chat(
        "Name a fruit.", examples=[("Name a tree.", '{"name": "oak"}'), ("Name a bird.", '{"name": "owl"}')]
    )
    (fruit,) = generate_structured(
        load_language_model(get_base_models().generator), [prompt], Fruit, max_tokens=24, temperature=0
    )
    assert isinstance(fruit, Fruit)


def test_the_replay_server_records_a_prompt_and_replays_its_reply(tmp_path):
    with run_replay_endpoint(tmp_path / "replay") as server:
        language_model = load_language_model(server.model)
        assert generate_structured(language_model, [Chat("Name a fruit.")], Fruit) == [None]
        (path,) = (tmp_path / "replay").iterdir()
        assert "Name a fruit." in path.read_text()
        path.with_name(path.name.replace("prompt", "reply")).write_text('{"name": "fig"}')
        assert generate_structured(language_model, [Chat("Name a fruit.")], Fruit) == [Fruit(name="fig")]


def create_scored_reply(*positions):
    content = [
        {
            "token": next(iter(probabilities)),
            "logprob": math.log(next(iter(probabilities.values()))),
            "top_logprobs": [
                {"token": token, "logprob": math.log(probability)}
                for token, probability in probabilities.items()
            ],
        }
        for probabilities in positions
    ]
    return create_reply("".join(entry["token"] for entry in content), logprobs={"content": content})


@pytest.mark.parametrize(
    ("reply", "probability"),
    [
        (create_scored_reply({"Yes": 0.5, " yes": 0.1, "No": 0.2, "The": 0.2}), 0.75),
        (create_scored_reply({"**": 0.9, "Yes": 0.1}, {"No": 0.8, "Yes": 0.2}), 0.2),
        (create_scored_reply({"Yes": 0.99, "Sure": 0.005}), 0.995),
        (create_reply("Yes, it is"), 0.953),
        (create_reply("**No.**"), 0.047),
        (create_reply("Not sure"), 0.5),
        (create_reply("Yes", "content_filter"), 0.5),
    ],
)
def test_the_verifier_uses_log_probabilities_or_else_the_answer(start_endpoint, reply, probability):
    server = start_endpoint(lambda request: reply)
    assert load_verifier(server.model).score([("is about sports", "We won.")]) == pytest.approx(
        [probability], abs=1e-3
    )
    assert "We won.\n</text>\n\nIs this true? This text is about sports." in server.chat_requests[0].prompt


def test_a_verifier_that_does_not_answer_raises_an_error(start_endpoint):
    verifier = load_verifier(start_endpoint(lambda request: "As an assistant").model)
    with pytest.raises(EndpointError, match="did not answer Yes or No to 10 of 10"):
        verifier.score([("is short", str(index)) for index in range(10)])


def test_the_pairwise_verifier_asks_in_both_orders(start_endpoint):
    server = start_endpoint(lambda request: "Yes" if "sentence A: We won" in request.prompt else "No")
    (probability,) = load_verifier(server.model).compare_texts([("is about sports", "We won.", "It rains.")])
    assert probability > 0.9


def embed_by_length(request):
    assert all(0 < len(text.encode()) <= 1000 for text in request.body["input"])
    items = [
        {"index": index, "embedding": [len(text), 1]} for index, text in enumerate(request.body["input"])
    ]
    return Response({"data": items[::-1]})


def test_the_embedder_returns_unit_vectors_in_input_order(start_endpoint):
    server = start_endpoint()
    server.routes["/embeddings"] = embed_by_length
    embedder, lengths = load_embedder(server.model), [*range(1, 70), 3, 3]
    vectors = embedder.embed_texts([*("x" * length for length in lengths), "", "€" * 1000])
    assert vectors.dtype == np.float32
    assert np.linalg.norm(vectors, axis=1) == pytest.approx(1)
    assert vectors[:, 0] / vectors[:, 1] == pytest.approx([*lengths, 1, 333])
    assert embedder.embed_texts([]).shape == (0, 2)


@pytest.mark.parametrize("data", [[], [{"embedding": [[1.0], [2.0]]}], [{"embedding": [None]}], "text"])
def test_invalid_embeddings_raise_an_error(start_endpoint, data):
    server = start_endpoint()
    server.routes["/embeddings"] = lambda request: Response({"data": data})
    with pytest.raises(EndpointError, match="not in the OpenAI format"):
        load_embedder(server.model).embed_texts(["a"])


def test_two_servers_with_one_model_name_have_different_cache_identities(start_endpoint):
    first, second = start_endpoint().model, start_endpoint().model
    assert load_verifier(first).identity != load_verifier(second).identity
    assert load_embedder(first).identity != load_embedder(second).identity
