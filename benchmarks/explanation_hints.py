"""Writes explanations with and without hints in the prompt, to be rated blind.

    differentia explain --file STATEMENTS --json > results.json
    DIFFERENTIA_GENERATOR_MODEL=MODEL python benchmarks/explanation_hints.py results.json > pairs.jsonl

The hints are the instantiations in `results.json`, so generators can be compared on the same ones.
Both methods use them to rank their candidates, so only the prompts differ.
"""

import json
import sys
from pathlib import Path

from inference.explain.models import ExplanationModels
from inference.explain.reasons import generate_reasons
from inference.explain.results import Method, Options, Statement
from inference.runtime import current_models


def main(results_path: Path) -> None:
    results = json.loads(results_path.read_bytes())["explanations"]
    statements = [Statement(result["statement"], result["premise"], result["true"]) for result in results]
    hints = [result["instantiations"] for result in results]
    models = ExplanationModels.load_models(current_models())
    reasons = {
        method: generate_reasons(statements, hints, Options(method), models)
        for method in (Method.RANKED, Method.IN_CONTEXT)
    }
    for index, statement in enumerate(statements):
        print(
            json.dumps(
                {"statement": statement.text} | {name: texts[index] for name, texts in reasons.items()}
            )
        )


if __name__ == "__main__":
    main(Path(sys.argv[1]))
