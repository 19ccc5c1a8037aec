"""A comparison from start to end: split the rows, search in one half, and test on the other."""

import time
from collections import Counter
from collections.abc import Collection, Hashable, Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike

from inference.describe.arrangement import Overlaps, arrange_results, reject_feature_echo
from inference.describe.confirmation import ANALYSIS_COUNT, SelectedCandidate, Tester
from inference.describe.exact import parse_rule
from inference.describe.groups import GroupSplit, Units, check_texts, split_groups
from inference.describe.languages import UnreadableLanguageError, select_models
from inference.describe.options import Options, check_wording
from inference.describe.results import Comparison, Description
from inference.describe.rows import select_rows
from inference.describe.scoring import Scorer
from inference.describe.search import choose_budget, get_groups, select_candidates, should_load_models
from inference.describe.statistics import ALPHA, find_detectable_shares
from inference.describe.summary import build_description, compute_explained_accuracy
from inference.describe.surface import select_exact_hypotheses
from inference.errors import InputError
from inference.progress import Progress, ignore_progress, scale_progress
from inference.runtime import ModelSet

SCORING_BATCH_SIZE = 1000
IDENTICAL_GROUPS_NOTE = "Both groups are made of the same texts, in the same proportions."


def describe(
    group_a: Sequence[str],
    group_b: Sequence[str],
    options: Options,
    models: ModelSet,
    progress: Progress = ignore_progress,
    *,
    units: Units | None = None,
) -> Comparison:
    """Return the descriptions that hold more often in `group_a`. Raises `InputError` for unusable groups.

    Rows with the same id in `units` are not independent. An id that occurs once in each group is a pair.
    """
    return compare_groups(group_a, group_b, options, Scorer(models), progress, units=units)


def compare_groups(
    group_a: Sequence[str],
    group_b: Sequence[str],
    options: Options,
    scorer: Scorer,
    progress: Progress = ignore_progress,
    *,
    units: Units | None = None,
) -> Comparison:
    """As `describe`, with a scorer that the caller has set up."""
    a, b, notes = split_groups(
        group_a, group_b, seed=options.seed, units=units, deduplicate=options.deduplicate
    )
    options, scorer, language_notes = _select_language_models(options, scorer, a.discovery, b.discovery)
    return _compare_splits(a, b, language_notes + notes, options, scorer, progress)


def describe_labels(
    texts: Sequence[str],
    labels: Sequence[str | tuple[str, ...]],
    options: Options,
    models: ModelSet,
    progress: Progress = ignore_progress,
    only: Collection[str] | None = None,
    vectors: ArrayLike | None = None,
    reserved_names: Collection[str] = (),
    *,
    units: Sequence[Hashable] | None = None,
) -> dict[str, Comparison]:
    """Describe each label, or each of `only`, against the other rows, corrected for the number of labels.

    A label with too few texts gets a note and no descriptions. `vectors` are the embeddings of `texts`,
    and `reserved_names` are names that no label may get.
    """
    check_texts(texts, "The texts")
    options, scorer, language_notes = _select_language_models(options, Scorer(models), texts)
    if vectors is not None and scorer.models.embedder == models.embedder:
        scorer.add_vectors(texts, vectors)
    row_labels = [(label,) if isinstance(label, str) else label for label in labels]
    all_labels = dict.fromkeys(label for row in row_labels for label in row)
    requested = [label for label in all_labels if only is None or label in only]
    comparisons: dict[str, Comparison] = {}
    for index, label in enumerate(requested):
        rows_a = [row for row, names in enumerate(row_labels) if label in names]
        rows_b = [row for row, names in enumerate(row_labels) if label not in names]
        try:
            a, b, notes = split_groups(
                [texts[row] for row in rows_a],
                [texts[row] for row in rows_b],
                seed=options.seed,
                units=([units[row] for row in rows_a], [units[row] for row in rows_b])
                if units is not None
                else None,
                deduplicate=options.deduplicate,
            )
        except InputError as error:
            sizes = len(rows_a), len(rows_b)
            comparisons[label] = Comparison([], [], *sizes, None, options.margin, {}, [str(error)])
            continue
        step = scale_progress(progress, index / len(requested), (index + 1) / len(requested))
        comparison = _compare_splits(
            a, b, language_notes + notes, options, scorer, step, reserved_names, len(all_labels)
        )
        comparisons[label] = _map_rows(comparison, {"a": rows_a, "b": rows_b})
        if options.top == 1:  # the description is then a name
            reserved_names = [*reserved_names, *(description.text for description in comparison.descriptions)]
    return comparisons


def check_hypothesis(
    hypothesis: str,
    group_a: Sequence[str],
    group_b: Sequence[str],
    options: Options,
    models: ModelSet,
    progress: Progress = ignore_progress,
    *,
    units: Units | None = None,
    prior_test_count: int = 0,
) -> Description:
    """Test one hypothesis about group A, on the rows that `describe` holds out with the same options.

    Its p-value is corrected for itself and the `prior_test_count` tests already made in the study.
    """
    check_wording(hypothesis)
    a, b, _ = split_groups(group_a, group_b, seed=options.seed, units=units, deduplicate=options.deduplicate)
    options = replace(options, proposers=(), method="default", hypotheses=(hypothesis,))
    scorer = Scorer(
        select_models(models, a.discovery, b.discovery) if should_load_models(options) else models
    )
    tester = Tester(a, b, scorer, choose_budget(options, scorer))
    (result,) = tester.evaluate_candidates(
        [SelectedCandidate(hypothesis.strip(), "user")],
        margin=options.margin,
        family_count=prior_test_count + 1,
        progress=progress,
    )
    if not result.is_exact and not result.rejection_reason:
        # It may only echo a surface feature. These tests can reject it, but confirm nothing.
        rows = select_rows(a, b, "discovery", tester.budget.counted_characters // 2)
        rules = [
            SelectedCandidate(rule, "exact")
            for rule in select_exact_hypotheses(rows, options.top, (), with_negations=False)
        ]
        rule_results = tester.evaluate_candidates(rules, margin=0, family_count=1, progress=ignore_progress)
        result = reject_feature_echo(result, rule_results, Overlaps(scorer))
    return build_description(result, tester)


def score_texts(
    hypothesis: str, texts: Sequence[str], models: ModelSet, progress: Progress = ignore_progress
) -> list[float]:
    """Return, for each text, the probability that the hypothesis holds."""
    check_wording(hypothesis)
    check_texts(texts, "The texts")
    models = models if parse_rule(hypothesis) else select_models(models, texts)
    scores: list[float] = []
    for start in range(0, len(texts), SCORING_BATCH_SIZE):
        batch = texts[start : start + SCORING_BATCH_SIZE]
        step = scale_progress(progress, start / len(texts), (start + len(batch)) / len(texts))
        # A scorer keeps all that it has computed, so a new one for each batch bounds the memory.
        scores += Scorer(models).score_texts([hypothesis], batch, step)[0].tolist()
    return scores


def _select_language_models(
    options: Options, scorer: Scorer, *groups: Sequence[str]
) -> tuple[Options, Scorer, list[str]]:
    """Switch to multilingual models where needed, or to exact rules if those cannot be downloaded."""
    try:
        models = select_models(scorer.models, *groups) if should_load_models(options) else scorer.models
    except UnreadableLanguageError as error:
        hypotheses = tuple(filter(parse_rule, options.hypotheses))
        notes = [
            str(error),
            *(f"Not tested: “{text}”." for text in options.hypotheses if text not in hypotheses),
        ]
        return replace(options, proposers=("exact",), method="default", hypotheses=hypotheses), scorer, notes
    if models == scorer.models:
        return options, scorer, []
    return (
        options,
        scorer.copy_with_models(models),
        ["The texts are not in English, so multilingual models read them."],
    )


def _compare_splits(
    a: GroupSplit,
    b: GroupSplit,
    notes: list[str],
    options: Options,
    scorer: Scorer,
    progress: Progress,
    reserved_names: Collection[str] = (),
    family_count: int = 1,
) -> Comparison:
    start_time, initial_pass_count = time.perf_counter(), scorer.pass_count
    sizes = len(a.texts), len(b.texts)
    if not options.hypotheses and Counter(a.texts) == Counter(b.texts):
        return Comparison([], [], *sizes, None, options.margin, {}, [IDENTICAL_GROUPS_NOTE, *notes])
    budget = choose_budget(options, scorer)
    search = select_candidates(
        a, b, options, budget, scorer, reserved_names, scale_progress(progress, 0, 0.6)
    )
    tester = Tester(a, b, scorer, budget, search.features)
    has_judged = not all(parse_rule(candidate.hypothesis) for candidate in search.selected)
    if has_judged:
        tester.embed_rows(scale_progress(progress, 0.6, 0.7))
    results = tester.evaluate_candidates(
        search.selected,
        margin=options.margin,
        family_count=family_count,
        progress=scale_progress(progress, 0.7, 0.95),
    )
    progress(0.95, "Arranging the descriptions")
    descriptions, unconfirmed, confirmed_results = [], [], []
    for group in get_groups(options):
        arranged = arrange_results(
            [result for result in results if result.candidate.group == group], options.top, scorer
        )
        confirmed_results += arranged.confirmed
        descriptions += [
            build_description(
                result, tester, arranged.parents.get(result.hypothesis), arranged.overlaps[result.hypothesis]
            )
            for result in arranged.confirmed
        ]
        unconfirmed += [build_description(result, tester) for result in arranged.unconfirmed]

    rows = (
        tester.embedded_rows
        if should_load_models(options)
        else select_rows(a, b, "held_out", budget.counted_characters // 2)
    )
    if has_judged and len(rows.texts) < len(tester.all_rows.texts):
        notes = [
            *notes,
            f"Judged descriptions were tested on a random {len(rows.texts):,} of the "
            f"{len(tester.all_rows.texts):,} held-out rows. A higher effort may use more.",
        ]
    unit_counts = [len(np.unique(rows.units[group])) for group in (rows.in_target, ~rows.in_target)]
    alpha = ALPHA / (ANALYSIS_COUNT * max(len(results), 1) * family_count)
    return Comparison(
        descriptions=descriptions,
        unconfirmed=unconfirmed,
        size_a=sizes[0],
        size_b=sizes[1],
        classifier_accuracy=search.features.classifier_accuracy if search.features else None,
        margin=options.margin,
        models=dict(sorted(scorer.used_models.items())),
        notes=notes,
        held_out_rows={"a": a.held_out_rows, "b": b.held_out_rows},
        candidates=search.candidate_count,
        verifier_passes=scorer.pass_count - initial_pass_count,
        seconds=round(time.perf_counter() - start_time, 2),
        explained_accuracy=compute_explained_accuracy(confirmed_results, tester),
        detectable_shares=find_detectable_shares(unit_counts[0], unit_counts[1], alpha),
        test_count=len(results),
    )


def _map_rows(comparison: Comparison, rows: dict[str, list[int]]) -> Comparison:
    """Convert indices into each group's list to indices into the whole table."""

    def map_description(description: Description) -> Description:
        held_out = [replace(row, index=rows[row.group][row.index]) for row in description.held_out]
        return replace(description, held_out=held_out)

    return replace(
        comparison,
        descriptions=list(map(map_description, comparison.descriptions)),
        unconfirmed=list(map(map_description, comparison.unconfirmed)),
        held_out_rows={
            group: [rows[group][index] for index in indices]
            for group, indices in comparison.held_out_rows.items()
        },
    )
