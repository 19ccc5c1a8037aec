"""The few-shot prompts. The shared part comes first, so that a batch reuses it from the prefix cache."""

import json
from collections.abc import Sequence
from functools import cache
from typing import Any

from inference.explain.results import Demonstration, Statement
from inference.explain.word_diff import find_conflict_words, format_sentence
from inference.paths import get_fixtures_directory
from inference.runtime import Chat

SENSE_INSTRUCTION = (
    "You check sentences against common sense. "
    "Answer Yes if the sentence is realistic, and No if it is absurd or impossible."
)
INSTANTIATION_INSTRUCTIONS = {
    "false": "Correct each statement by changing as few words as possible.",
    "false_with_premise": "Change each statement as little as possible, so that it follows from the premise.",
    "true": "For each statement, write a similar one that is also true.",
    "true_with_premise": "For each statement, write a similar one that also follows from the premise.",
}
EXPLANATION_INSTRUCTIONS = {
    "false": "Explain why each statement goes against common sense",
    "false_with_premise": "Explain why each statement contradicts its premise",
    "true": "Explain why each statement makes sense",
    "true_with_premise": "Explain why each statement follows from its premise",
}


@cache
def load_demonstrations() -> dict[str, Any]:
    """Return the built-in few-shot examples, by `Statement.kind` or by the name of their task."""
    return dict(json.loads((get_fixtures_directory() / "explanations.json").read_bytes()))


def build_sense_prompt(sentence: str) -> Chat:
    examples = [(text, "Yes" if sensible else "No") for text, sensible in load_demonstrations()["sense"]]
    return Chat(format_sentence(sentence), system=SENSE_INSTRUCTION, examples=examples)


def build_instantiation_prompt(statement: Statement, demonstrations: Sequence[Demonstration]) -> str:
    input_label, output_label = (
        ("Statement", "Similar") if statement.true else ("Incorrect statement", "Correct statement")
    )

    def format_block(premise: str, text: str) -> str:
        return f"{_format_premise(premise)}{input_label}: {format_sentence(text)}\n{output_label}:"

    blocks = [
        f"{format_block(example.premise, example.statement)} {example.instantiations[0]}"
        for example in _select_demonstrations(statement, demonstrations)
    ]
    return "\n\n".join(
        [INSTANTIATION_INSTRUCTIONS[statement.kind], *blocks, format_block(statement.premise, statement.text)]
    )


def build_explanation_prompt(
    statement: Statement, hints: Sequence[str], demonstrations: Sequence[Demonstration]
) -> str:
    label = "True" if statement.true else "False"

    def format_block(premise: str, text: str, facts: Sequence[str]) -> str:
        lines = [f"{_format_premise(premise)}{label} statement: {format_sentence(text)}"]
        if hints:
            lines.append(f"Facts: {' '.join(map(format_sentence, facts))}")
        if hints and not statement.true:
            lines.append(f"Conflict: {', '.join(find_conflict_words(text, facts))}")
        return "\n".join([*lines, f"Why the statement is {label.lower()}:"])

    examples = [
        example
        for example in _select_demonstrations(
            statement, [example for example in demonstrations if example.explanation]
        )
        if example.explanation
    ]
    blocks = [
        f"{format_block(example.premise, example.statement, example.instantiations)} {example.explanation}"
        for example in examples
    ]
    instruction = EXPLANATION_INSTRUCTIONS[statement.kind] + (
        ", by comparing it with the facts." if hints else "."
    )
    return "\n\n".join([instruction, *blocks, format_block(statement.premise, statement.text, hints)])


def _select_demonstrations(
    statement: Statement, demonstrations: Sequence[Demonstration]
) -> Sequence[Demonstration]:
    return demonstrations or [Demonstration(**example) for example in load_demonstrations()[statement.kind]]


def _format_premise(premise: str) -> str:
    return f"Premise: {format_sentence(premise)}\n" if premise else ""
