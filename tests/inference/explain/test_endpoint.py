"""Explanations from a generator behind a chat endpoint."""

import json

import pytest

import differentia
from support.endpoints import run_endpoint

PREMISE = "A dog runs across a green field."
FALSE, TRUE = "A dog runs across a beach.", "A dog is running."
REASON = "A field has grass, and a beach has sand."


@pytest.mark.parametrize(("plausibility", "outcome"), [(0.4, "explained"), (0.6, "no_conflict")])
def test_capable_model_explains_in_one_request(monkeypatch, plausibility, outcome):
    reply = {
        "instantiations": ["A dog runs across a field."],
        "explanation": REASON,
        "plausibility": plausibility,
    }
    with run_endpoint(lambda request: reply) as server:
        server.configure_roles(monkeypatch, "generator")
        result = differentia.explain(FALSE, PREMISE)
    assert (result.outcome, result.explanation, result.conflict) == (outcome, REASON, ["beach"])
    assert sum(FALSE in request.prompt for request in server.chat_requests) == 1


def test_invalid_reply_falls_back_to_few_shot_prompts_for_that_statement(monkeypatch):
    def handle_chat(request):
        if request.prompt == json.dumps({"premise": PREMISE, "statement": TRUE}):
            return {"instantiations": [], "explanation": "Dogs only walk.", "plausibility": 0.99}
        return REASON

    with run_endpoint(handle_chat) as server:
        server.configure_roles(monkeypatch, "generator")
        results = differentia.explain([FALSE, TRUE], PREMISE, method="no-hint")
    assert [(result.outcome, result.explanation) for result in results] == [
        ("explained", REASON),
        ("no_conflict", "Dogs only walk."),
    ]


def test_small_prompt_style_works_on_a_chat_only_endpoint(monkeypatch):
    monkeypatch.setenv("DIFFERENTIA_GENERATOR_PROMPT_STYLE", "small")
    with run_endpoint(
        lambda request: "No" if request.prompt == "Fish climb trees." else "Fish have no legs."
    ) as server:
        server.configure_roles(monkeypatch, "generator")
        result = differentia.explain("Fish climb trees.", method="no-hint")
    assert (result.outcome, result.explanation) == ("explained", "Fish have no legs.")


def test_capable_model_explains_a_sample_and_edits_a_positive(monkeypatch):
    def handle_chat(request):
        if "Edit the text" in request.body["messages"][0]["content"]:
            return {"edited_text": "She won the spelling final."}
        return {"explanation": "It is about a bank.", "plausibility": 0.05}

    with run_endpoint(handle_chat) as server:
        server.configure_roles(monkeypatch, "generator")
        result = differentia.explain_sample("is about sports", "The bank raised its rate.")
        edits = differentia.write_near_misses("is about sports", ["She won the tennis final."])
    assert (result.outcome, result.explanation, result.plausibility) == (
        "explained",
        "It is about a bank.",
        0.05,
    )
    assert edits == ["She won the spelling final."]
