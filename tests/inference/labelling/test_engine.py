"""The planner, the learner and the audit, on synthetic features whose true labels are known."""

from statistics import fmean

import numpy as np
import pytest
from scipy import sparse

from inference.benchmarks.labelling.simulation import simulate_labelling
from inference.benchmarks.labelling.trials import build_voters
from inference.labelling.audit import build_strata, select_audit_texts
from inference.labelling.classifier import Classifier, deserialize_classifiers, serialize_classifiers
from inference.labelling.corpus import Corpus
from inference.labelling.evidence import UNLABELLED, Evidence, Observation, merge_labels
from inference.labelling.features import TERM_COUNT, Features, extract_features
from inference.labelling.learner import Prior, fit_classifier
from inference.labelling.planning import compute_f1
from inference.labelling.quality import estimate_quality
from inference.labelling.state import Goal
from inference.runtime import get_base_models, load_embedder

TEXT_COUNT, EMBEDDING_DIM = 2000, 16
NO_LABELS = np.full(TEXT_COUNT, UNLABELLED, np.int8)


def build_task(seed, separation, prevalence=0.05):
    """Positives are shifted by `separation` along the first axis. The prior knows that axis only roughly."""
    rng = np.random.default_rng(seed)
    truth = rng.random(TEXT_COUNT) < prevalence
    embeddings = rng.normal(size=(TEXT_COUNT, EMBEDDING_DIM))
    embeddings[:, 0] += separation * truth
    features = Features(embeddings.astype(np.float16), sparse.csr_array((TEXT_COUNT, TERM_COUNT), dtype="f4"))
    weights = np.zeros(EMBEDDING_DIM, np.float32)
    weights[:4] = 0.5
    prior = Prior(Classifier(-4.5, weights), Classifier(0, weights), Classifier(0, weights * 0))
    return Corpus(features, np.ones(TEXT_COUNT, int), seed), prior, truth


def run_simulation(seed, separation, prevalence=0.05, target_f1=0.8, budget=200):
    task = build_task(seed, separation, prevalence)
    return simulate_labelling(*task, Goal(target_f1, budget, 3), build_voters(seed))


@pytest.mark.parametrize(("separation", "prevalence"), [(2, 0.05), (3, 0.4), (4.5, 0.03)])
def test_intervals_cover_the_truth_under_the_stopping_rule(separation, prevalence):
    results = [run_simulation(seed, separation, prevalence) for seed in range(15)]

    for metric in ("precision", "recall", "f1", "prevalence"):
        assert sum(result.is_covered(metric) for result in results) >= 13, metric
    assert fmean(result.quality.f1.high - result.quality.f1.low for result in results) < 0.5
    assert all(result.curve[-1].vote_count <= 200 for result in results)
    assert all(result.true_metrics["f1"] >= 0.8 for result in results if result.stop_reason == "target_met")


def test_each_stop_reason_is_reached_with_noisy_voters():
    assert run_simulation(0, 6, prevalence=0.1).stop_reason == "target_met"
    assert run_simulation(0, 6, prevalence=0.2, target_f1=1, budget=1000).stop_reason == "flat"
    assert run_simulation(0, 2).stop_reason == "budget"
    without_positives = run_simulation(0, 0, prevalence=0, budget=500)
    assert without_positives.stop_reason == "no_positives"
    assert without_positives.curve[-1].vote_count < 200


def test_active_sampling_beats_three_times_as_many_random_votes():
    differences = []
    for seed in range(3):
        corpus, prior, truth = build_task(seed, 4, 0.02)
        labels = NO_LABELS.copy()
        labels[:140] = truth[:140]  # 300 votes, at 2.2 for a majority of three.
        logits = fit_classifier(corpus, prior, labels).compute_logits(corpus.features)
        active_f1 = run_simulation(seed, 4, 0.02, budget=100).curve[-1].f1
        differences.append(active_f1 - compute_f1(merge_labels(labels, logits), truth))

    assert fmean(differences) > 0.05


def run_exact_audit(corpus, logits, truth, size, observations=()):
    evidence = Evidence(observations, NO_LABELS)
    indices = select_audit_texts(build_strata(corpus, logits, evidence), evidence, size)
    new_observations = [
        Observation(index, True, 0, int(truth[index]), int(~truth[index]), bool(truth[index]))
        for index in indices
    ]
    return Evidence([*observations, *new_observations], NO_LABELS)


def test_the_audit_notices_a_subtype_that_the_classifier_misses():
    covered, upper_bounds = [], []
    for seed in range(20):
        corpus, _, truth = build_task(seed, 6, 0.1)
        logits = corpus.features.embeddings[:, 0].astype(float) - 3
        truth |= np.random.default_rng(seed + 100).random(TEXT_COUNT) < 0.08
        evidence = run_exact_audit(corpus, logits, truth, 192)
        recall = estimate_quality(corpus, logits, evidence, build_strata(corpus, logits, evidence)).recall
        true_recall = (merge_labels(evidence.labels, logits) & truth).sum() / truth.sum()
        covered.append(recall.low <= true_recall <= recall.high)
        upper_bounds.append(recall.high)

    assert sum(covered) >= 18
    assert fmean(upper_bounds) < 0.85


def test_a_later_audit_reuses_most_of_the_sample_and_never_trains():
    corpus, _, truth = build_task(0, 4)
    logits = corpus.features.embeddings[:, 0].astype(float) - 2.5
    first = run_exact_audit(corpus, logits, truth, 96)

    second = run_exact_audit(corpus, logits + 0.1, truth, 96, first.observations)

    assert len(second.observations) < 1.4 * len(first.observations)
    assert (second.training_labels == UNLABELLED).all()


def test_duplicate_rows_count_in_the_metrics():
    corpus, _, truth = build_task(0, 8)
    row_counts = np.where(truth, 10, 1)
    corpus, logits = Corpus(corpus.features, row_counts, 0), corpus.features.embeddings[:, 0] - 4.0
    evidence = run_exact_audit(corpus, logits, truth, 96)

    prevalence = estimate_quality(corpus, logits, evidence, build_strata(corpus, logits, evidence)).prevalence

    assert 0.25 < prevalence.low <= row_counts[truth].sum() / row_counts.sum() <= prevalence.high


def test_features_and_classifiers_survive_storage_and_term_hashes_are_stable():
    texts = ["Refunds?", "…", "退款 please 👍", "word " * 3000 + "ending"]
    features = extract_features(texts, load_embedder(get_base_models().embedder))
    classifier = Classifier(
        0.5, np.ones(384, np.float32), features[3:].terms.indices, features[3:].terms.data
    )

    (restored,) = deserialize_classifiers(serialize_classifiers([classifier]))

    assert (
        restored.compute_logits(Features.from_bytes(features.to_bytes()))
        == classifier.compute_logits(features)
    ).all()
    # Stored classifiers refer to these indices.
    assert sorted(features[:1].terms.indices.tolist()) == [36084, 72589, 354564, 859091, 960506, 987990]
