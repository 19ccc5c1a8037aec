"""Generation and explanations with a chat-only endpoint. The replies are model-written."""

import json
from dataclasses import replace

from inference.explain.results import Demonstration, Method, Options, Statement
from inference.explain.structured import analyze_sample, analyze_statements, request_near_misses
from inference.generation.results import GenerationRequest
from inference.generation.samples import estimate_model_calls, generate_samples
from inference.generation.suggestions import suggest_contrasts, suggest_hypotheses
from inference.runtime import get_base_models, load_language_model

POSITIVES = ["Their striker was offside by a yard.", "We lost the cup final on penalties."]
NEGATIVES = ["She served three aces in the last set.", "The umpire called that backhand out."]


def build_model_set(server):
    return replace(get_base_models(), generator=server.model)


def test_one_request_writes_all_samples_and_shows_the_contrast_but_no_existing_text(start_endpoint):
    server = start_endpoint(
        lambda request: {"texts": NEGATIVES if "clearly false" in request.prompt else POSITIVES}
    )
    positive_request = GenerationRequest(
        "is about football", 2, "topic", ("football",), existing=("A private text.",)
    )
    positives, negatives = generate_samples(
        [
            replace(positive_request, examples=("Great header!",)),
            replace(positive_request, contrasts=("is about tennis",)),
        ],
        build_model_set(server),
    )
    assert [
        (sample.text, sample.is_positive)
        for sample in positives.select_samples() + negatives.select_samples()
    ] == [(text, text in POSITIVES) for text in POSITIVES + NEGATIVES]
    prompts = [request.prompt for request in server.chat_requests]
    assert len(prompts) == 2
    assert all("is about tennis" in prompt and "words: football" in prompt for prompt in prompts)
    assert sum("Great header!" in prompt for prompt in prompts) == 1
    assert "private" not in str(server.requests)


def test_samples_that_the_verifier_disputes_are_kept_and_invalid_ones_are_replaced(start_endpoint):
    texts = [
        *NEGATIVES,
        "Snow closed the road.",
        "My aunt grows roses.",
        "Send the invoice.",
        "Rates rose again.",
    ]
    replies = iter([[*texts[:-1], "Football is fun."], texts[-1:]])
    server = start_endpoint(lambda request: {"texts": next(replies)})
    (result,) = generate_samples(
        [GenerationRequest("is about football", 6, "topic", ("football",))], build_model_set(server)
    )
    assert [sample.text for sample in result.select_samples()] == texts
    assert all(sample.is_disputed for sample in result.select_samples())
    assert result.count_rejections() == {"forbidden word": 1}


def test_a_model_that_writes_no_json_gets_the_few_shot_prompts(start_endpoint):
    server = start_endpoint(lambda request: "No." if "response_format" in request.body else POSITIVES[1])
    (result,) = generate_samples(
        [GenerationRequest("is about football", 1, "topic")], build_model_set(server)
    )
    assert [sample.text for sample in result.select_samples()] == POSITIVES[1:]

    server.handle_chat = lambda request: "The text asks for a refund."
    assert suggest_hypotheses(["is short"], 3, build_model_set(server), seed=0) == ["asks for a refund"]


def test_the_estimate_follows_the_prompt_style(start_endpoint, monkeypatch):
    start_endpoint().configure_roles(monkeypatch, "generator")
    assert estimate_model_calls(30)["generator"] == 4
    monkeypatch.setenv("DIFFERENTIA_GENERATOR_PROMPT_STYLE", "small")
    assert estimate_model_calls(30)["generator"] == 60


def test_suggested_hypotheses_are_normalized_and_deduplicated(start_endpoint):
    properties = [
        "Asks for a refund.",
        "asks for a refund",
        "sounds more cheerful",
        "",
        "a noun phrase",
        "is grim",
    ]
    server = start_endpoint(lambda request: {"properties": properties})
    expected = ["asks for a refund", "sounds cheerful", "is grim"]
    assert suggest_hypotheses(["is short"], 30, build_model_set(server), seed=0) == expected
    assert len(server.chat_requests) == 2
    assert suggest_contrasts("is grim", build_model_set(server)) == expected[:2]


def test_a_statement_is_analyzed_in_one_request(start_endpoint):
    reply = {
        "instantiations": ["A b.", "A  b.", "", "C.", "D."],
        "explanation": " Why. ",
        "plausibility": 0.1,
    }
    server = start_endpoint(
        lambda request: reply if "pizza" in request.prompt else reply | {"plausibility": 10}
    )
    generator = load_language_model(server.model)
    statements = [Statement("She bakes pizza in a fridge.", "She has an oven."), Statement("Fish fly.")]
    options = Options(instantiations=2, demonstrations=[Demonstration("Ice is hot.", ["Ice is cold."])])

    analysis, invalid = analyze_statements(statements, options, generator)
    assert (analysis.instantiations, analysis.explanation, invalid) == (["A b.", "C."], "Why.", None)
    (request,) = (request for request in server.chat_requests if "pizza" in request.prompt)
    assert json.loads(request.prompt) == {"premise": "She has an oven.", "statement": statements[0].text}
    assert "Ice is cold." in request.body["messages"][0]["content"]

    (analysis,) = analyze_statements(statements[:1], Options(method=Method.NO_HINT), generator)
    assert analysis.instantiations == []


def test_a_sample_is_explained_by_contrast_with_positives(start_endpoint):
    server = start_endpoint(lambda request: {"explanation": "It is about tennis.", "plausibility": 0})
    analysis = analyze_sample("is about football", NEGATIVES[0], POSITIVES, load_language_model(server.model))
    assert analysis.explanation == "It is about tennis."
    assert all(text in server.chat_requests[0].prompt for text in [NEGATIVES[0], *POSITIVES])


def test_an_unchanged_text_is_not_a_near_miss(start_endpoint):
    server = start_endpoint(lambda request: {"edited_text": POSITIVES[0]})
    pairs = [("is about football", text) for text in POSITIVES]
    assert request_near_misses(pairs, load_language_model(server.model)) == [None, POSITIVES[0]]
