"""Search and filters, shared by the pages, the API and the commands."""

from django.contrib.postgres.expressions import ArraySubquery
from django.contrib.postgres.search import SearchQuery, SearchVectorExact
from django.db.models import BooleanField, Count, F, Func, Max, Q, QuerySet

from annotation.pool.models import SAMPLE_SEARCH_VECTOR, Hypothesis, Sample, SampleQuerySet, VerifiedBy
from annotation.pool.selectors.counters import Status, get_live_counters

# Each label's condition, and the counter of a hypothesis that is above 0 if it has such samples. Without
# that counter or an index, a label that few samples have would be looked for in the whole pool.
LABEL_FILTERS = {
    "positive": (Q(label=True), "positives"),
    "negative": (Q(label=False), "negatives"),
    "hard_negative": (Q(label=False, kind__in=[Sample.Kind.POSITIVE, Sample.Kind.NEAR_MISS]), "negatives"),
    "inferred": (Q(verified_by=VerifiedBy.INFERRED, given_by=VerifiedBy.INFERRED), ""),
    "undecided": (Q(label__isnull=True), "waiting"),
}
DISCARDED = "discarded"
LABEL_CHOICES = [(label, label.replace("_", " ").capitalize()) for label in (*LABEL_FILTERS, DISCARDED)]
MAX_QUERY_LENGTH = 200
PROBE_COUNT = 300
MIN_COMMON_MATCH_RATE = 0.01


def search_hypotheses(q: str = "", status: str = "", tag: str = "") -> QuerySet[Hypothesis]:
    """Return the matches, newest first. Each word of `q` must be in the wording or the contrast.

    Retired hypotheses are returned only for that `status`.
    """
    hypotheses = Hypothesis.objects.order_by("-pk")
    if status:
        live_counters = get_live_counters()
        live_ids = [pk for pk, counters in live_counters.items() if counters.status == status]
        hypotheses = hypotheses.filter(Q(status=status) & ~Q(pk__in=live_counters) | Q(pk__in=live_ids))
    else:
        hypotheses = hypotheses.exclude(status=Status.RETIRED)
    for word in q.split():
        hypotheses = hypotheses.filter(Q(text__icontains=word) | Q(contrast__icontains=word))
    return hypotheses.filter(tags__contains=[tag.strip().lower()]) if tag.strip() else hypotheses


def search_samples(q: str = "", label: str = "", hypothesis: int | None = None) -> SampleQuerySet:
    """Return the matches, newest first. `q` has web search syntax: words, "a phrase" and -excluded."""
    samples = Sample.objects.filter_discarded() if label == DISCARDED else Sample.objects.filter_active()
    samples = samples.annotate_labels().select_related("hypothesis").order_by("-pk")
    if q.strip():
        samples = _filter_by_words(samples, q, is_whole_pool=hypothesis is None)
    if hypothesis is not None:
        samples = samples.filter(hypothesis=hypothesis)
    if label in LABEL_FILTERS:
        condition, counter = LABEL_FILTERS[label]
        samples = samples.filter(condition)
        if counter:
            live_ids = [pk for pk, counters in get_live_counters().items() if getattr(counters, counter)]
            hypotheses = Hypothesis.objects.filter(Q((f"{counter}__gt", 0)) | Q(pk__in=live_ids))
            samples = samples.filter(hypothesis__in=hypotheses)
    return samples


def _filter_by_words(samples: SampleQuerySet, q: str, *, is_whole_pool: bool) -> SampleQuerySet:
    """Scan the newest samples for common words, and force the GIN index for rare ones.

    PostgreSQL's planner overestimates the frequency of rare words, and would scan the whole pool in id order.
    """
    match = SearchVectorExact(SAMPLE_SEARCH_VECTOR, SearchQuery(q, config="simple", search_type="websearch"))
    if is_whole_pool:
        max_id = Sample.objects.aggregate(pk=Max("pk", default=0))["pk"]
        probes = Sample.objects.filter(pk__in=range(max_id, 0, -(max_id // PROBE_COUNT + 1)))
        if probes.aggregate(hits=Count("pk", filter=Q(match)))["hits"] < MIN_COMMON_MATCH_RATE * PROBE_COUNT:
            ids = ArraySubquery(Sample.objects.filter(match).values("pk"))
            any_template = {"template": "%(expressions)s)", "arg_joiner": " = ANY("}
            return samples.filter(Func(F("pk"), ids, output_field=BooleanField(), **any_template))
    return samples.filter(match)
