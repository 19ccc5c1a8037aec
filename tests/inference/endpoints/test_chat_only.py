"""The public functions with models behind a server that has no `/completions`."""

import re

import differentia
from inference.runtime import get_base_models, load_embedder
from support.endpoints import Response
from support.texts import COOKING, SPORTS


def handle_verifier_question(request):
    """Answer a verifier's question as if every text of `SPORTS`, and no other, were about sports."""
    subject = request.prompt.partition("sentence B: ")[0]
    return "Yes" if "is about sports" in subject and any(text in subject for text in SPORTS) else "No"


def test_describe_with_every_role_behind_an_endpoint(start_endpoint, monkeypatch):
    local_embedder = load_embedder(get_base_models().embedder)

    def handle_chat(request):
        if opening := re.search(r'exactly these words: "(.*)"', request.prompt):
            # Openings that already have a verb are ignored, as a hosted model may do.
            return re.match(r".*Group A|Each text|", opening[1])[0] + " is about sports."
        return handle_verifier_question(request)

    server = start_endpoint(handle_chat)
    server.routes["/embeddings"] = lambda request: Response(
        {
            "data": [
                {"embedding": vector} for vector in local_embedder.embed_texts(request.body["input"]).tolist()
            ]
        }
    )
    server.configure_roles(monkeypatch, "proposer", "verifier", "embedder", "pairwise")
    monkeypatch.setenv("DIFFERENTIA_PROPOSER_PROMPT_STYLE", "small")
    for method in ("paper", "default"):
        comparison = differentia.describe(SPORTS, COOKING, method=method, effort="quick")
        assert comparison.descriptions[0].text == "is about sports"


def test_explain_with_few_shot_prompts(start_endpoint, monkeypatch):
    def handle_chat(request):
        if request.prompt.endswith('"Correct statement:"'):
            return "She bakes pizza in an oven."
        if "exactly these words" in request.prompt:
            return "A refrigerator keeps food cold."
        return "Yes" if "oven" in request.prompt else "No"

    start_endpoint(handle_chat).configure_roles(monkeypatch, "generator")
    monkeypatch.setenv("DIFFERENTIA_GENERATOR_PROMPT_STYLE", "small")
    result = differentia.explain("She bakes pizza in a refrigerator.")
    assert result.instantiations == ["She bakes pizza in an oven."]
    assert result.explanation == "A refrigerator keeps food cold."
