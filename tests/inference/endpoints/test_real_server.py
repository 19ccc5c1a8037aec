"""Against `transformers serve`, a real OpenAI-compatible server."""

import sys
from dataclasses import replace
from pathlib import Path

import pytest

from inference.errors import InputError
from inference.generation.starter import load_starter_hypotheses
from inference.generation.suggestions import suggest_hypotheses
from inference.runtime import (
    Chat,
    Model,
    Sampling,
    get_base_models,
    get_capabilities,
    get_model_directory,
    load_language_model,
)
from inference.runtime.endpoints.usage import track_usage
from support.processes import find_free_port, is_listening, run_in_background, wait_until

GREEDY = Sampling(max_tokens=8, temperature=0)
COUNTING = "one, two, three, four,"


@pytest.fixture(scope="module")
def served_model(tmp_path_factory):
    directory, port = get_model_directory(get_base_models().generator), find_free_port()
    log = tmp_path_factory.mktemp("endpoint") / "log"
    options = ["--host", "127.0.0.1", "--port", port, "--device", "cpu", "--dtype", "float32"]
    with run_in_background(
        [Path(sys.executable).with_name("transformers"), "serve", directory, *options], log
    ):
        wait_until(lambda: is_listening(port), get_diagnostics=log.read_text)
        yield Model(str(directory), endpoint=f"http://127.0.0.1:{port}/v1")


def test_server_continues_text_and_chat_prompts(served_model):
    chat = Chat("What is the capital of France?", reply_start="The capital of France is")
    text_completions, chat_completions = load_language_model(served_model).generate(
        [COUNTING, chat], replace(GREEDY, stop=[", seven"])
    )
    assert (text_completions[0].text, text_completions[0].finished) == (" five, six", True)
    assert chat_completions[0].text.startswith(" Paris")


def test_completion_is_truncated_before_banned_word(served_model):
    ((completion,),) = load_language_model(served_model).generate([COUNTING], GREEDY, banned_words=[["SIX"]])
    assert (completion.text, completion.finished) == (" five, ", False)


def test_answer_scores_rank_answers(served_model):
    scores = load_language_model(served_model).score_first_tokens([COUNTING], ["nine", "five"])
    assert scores[0, 1] > scores[0, 0]


def test_wrong_path_raises_input_error(served_model):
    with pytest.raises(InputError, match="answered 404"):
        load_language_model(replace(served_model, endpoint=f"{served_model.endpoint}/wrong")).generate(
            ["a"], GREEDY
        )


def test_a_small_model_behind_a_server_gets_the_small_prompts(served_model):
    assert not get_capabilities(served_model, "generator").is_capable
    assert suggest_hypotheses(
        [entry.text for entry in load_starter_hypotheses()],
        9,
        replace(get_base_models(), generator=served_model),
        0,
    )


def test_the_server_reports_tokens(served_model):
    with track_usage() as usage:
        load_language_model(served_model).generate([Chat("Name a fruit.")], GREEDY)
    assert usage.request_count == 1
    assert usage.input_tokens > 0 < usage.output_tokens <= GREEDY.max_tokens
