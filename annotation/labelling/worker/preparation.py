"""The job that indexes and embeds a project's texts, and gives each code its zero-shot classifier."""

from dataclasses import asdict
from itertools import batched
from typing import TYPE_CHECKING

import numpy as np
from django.db import transaction

from annotation.labelling.models import Code, Project, Shard
from annotation.labelling.services.step_requests import request_step
from annotation.labelling.storage import SHARD_SIZE, encode_array, iter_texts
from annotation.labelling.worker.corpus_cache import load_corpus
from annotation.registry.selectors import load_active_models
from annotation.studies import tables
from inference.describe.exact import parse_rule
from inference.describe.languages import select_models
from inference.errors import InputError
from inference.labelling.classifier import serialize_classifiers
from inference.labelling.corpus import Corpus, index_distinct_texts
from inference.labelling.features import extract_features
from inference.labelling.prediction import compute_rule_logits, describe_embedder, load_matching_embedder
from inference.labelling.state import PlannerState, StopReason
from inference.labelling.zero_shot import build_prior
from inference.progress import Progress, scale_progress
from inference.runtime import ModelSet, load_embedder

if TYPE_CHECKING:
    from inference.runtime.embedder import Embedder


def prepare_project(project: Project, progress: Progress) -> None:
    """Compute the missing features and priors. It is idempotent, so it also resumes and adds new codes."""
    if not project.text_count:
        progress(0, "Reading the data set")
        _index_texts(project)
    texts = list(iter_texts(project))
    models = select_models(load_active_models(), texts)
    if project.embedder is None:
        embedder = load_embedder(models.embedder, progress=progress)
        project.embedder, project.embedder_name = describe_embedder(embedder), str(embedder.model)
        project.save(update_fields=["embedder", "embedder_name"])
    embedder = load_matching_embedder(project.embedder, progress)

    shard_ids = list(project.shards.filter(features=None).order_by("index").values_list("pk", flat=True))
    unprepared_codes = project.codes.filter(prior=None)
    # A code takes about as long as a shard.
    step_count, done_count = len(shard_ids) + unprepared_codes.count(), 0
    for shard_id in shard_ids:
        progress(done_count / step_count, "Reading texts")
        shard = Shard.objects.filter(pk=shard_id)
        for shard_texts in shard.values_list("texts", flat=True):
            step = scale_progress(progress, done_count / step_count, (done_count + 1) / step_count)
            shard.update(features=extract_features(shard_texts, embedder, step).to_bytes())
        done_count += 1

    corpus = load_corpus(project)
    while code := unprepared_codes.first():
        progress(min(done_count / max(step_count, 1), 0.99), "Scoring every row")
        _prepare_code(code, corpus, texts, embedder, models)
        request_step(project.campaign_id)
        done_count += 1


def _index_texts(project: Project) -> None:
    chunks = tables.iter_chunks(project.dataset, project.text_column)
    texts, text_indices = index_distinct_texts(
        text for chunk in chunks for text in chunk.get_texts(project.text_column)
    )
    if not texts:
        raise InputError(f"Column {project.text_column!r} of the data set is empty.")
    project.text_count, project.text_indices = len(texts), encode_array(text_indices)
    with transaction.atomic():
        project.save(update_fields=["text_count", "text_indices"])
        for index, batch in enumerate(batched(texts, SHARD_SIZE)):
            Shard.objects.create(project=project, index=index, texts=batch)


def _prepare_code(code: Code, corpus: Corpus, texts: list[str], embedder: Embedder, models: ModelSet) -> None:
    row = Code.objects.filter(pk=code.pk)
    if parse_rule(code.hypothesis):
        logits = compute_rule_logits(code.hypothesis, texts).astype(np.float16)
        row.update(
            prior=b"",
            logits=encode_array(logits),
            state=asdict(PlannerState(stop_reason=StopReason.EXACT_RULE)),
        )
        return
    guideline = code.guideline.get_current_version()
    prior = build_prior(
        corpus,
        texts,
        code.hypothesis,
        embedder,
        models,
        definition=guideline.definition,
        yes_examples=guideline.yes_examples,
    )
    row.update(prior=serialize_classifiers(prior), verifier=str(models.verifier))
