from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from inference.errors import InputError
from inference.explain import engine
from inference.explain.models import ExplanationModels
from inference.explain.results import Demonstration, Method, Options, parse_statements
from inference.progress import Progress, ignore_progress
from inference.runtime import ModelSet, current_models


def explain(
    statement: str | Iterable[str],
    premise: str | Iterable[str] = "",
    *,
    true: bool = False,
    method: str = Options.method,
    instantiations: int = Options.instantiations,
    demonstrations: Iterable[Sequence[str]] = (),
    seed: int = 0,
    models: ModelSet | None = None,
    progress: Progress = ignore_progress,
) -> Any:
    """Return why `statement` is false or, with `true`, why it is true.

    The best explanation is always returned: check its `outcome` or `plausibility` before relying on it. A
    string gives one `Explanation`. A list gives a list, much faster than a loop, and takes one premise or a
    list of them. Each demonstration is a statement, its correction and, optionally, an explanation and a
    premise. Invalid input raises `InputError`, which is a `ValueError`.
    """
    texts = to_list(statement)
    premises = to_list(premise) * (len(texts) if isinstance(premise, str) or premise is None else 1)
    if len(premises) != len(texts):
        raise InputError(f"There are {len(texts)} statements, but {len(premises)} premises.")
    statements = parse_statements(texts, premises, true)
    options = Options(
        Method.parse(method),
        instantiations,
        seed,
        [_parse_demonstration(fields) for fields in demonstrations],
    )
    results = engine.explain_statements(
        statements, options, ExplanationModels.load_models(models or current_models(), progress), progress
    )
    return results[0] if isinstance(statement, str) else results


def to_list(value: object) -> list[object]:
    """Return the items of a one-dimensional iterable, or else a list of `value` alone."""
    if isinstance(value, str | bytes | Mapping) or getattr(value, "ndim", 1) != 1:
        return [value]
    return list(value) if isinstance(value, Iterable) else [value]


def _parse_demonstration(fields: object) -> Demonstration:
    if not 2 <= len(values := to_list(fields)) <= 4:
        raise InputError(
            "A demonstration is a statement, its correction, and optionally an explanation and a premise."
        )
    return Demonstration.parse(*values)
