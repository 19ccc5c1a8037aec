"""The charts of the version pages."""

from collections import defaultdict
from statistics import fmean

from django.utils.safestring import SafeString

from annotation.registry.models import ModelVersion
from annotation.ui.charts import render_line_chart

MAX_LOSS_POINTS = 20
CHARTED_METRICS = ("unseen", "real", "general")
MAX_CHARTED_VERSIONS = 100


def render_loss_chart(version: ModelVersion) -> SafeString:
    """Return a chart of the mean loss over windows of steps, since the loss of one batch is noisy."""
    losses = version.losses
    window_size = -(-len(losses) // MAX_LOSS_POINTS) or 1
    starts = range(0, len(losses), window_size)
    points = [
        (min(start + window_size, len(losses)), fmean(losses[start : start + window_size]))
        for start in starts
    ]
    return render_line_chart({"loss": points}, "Training loss by step", "step {:.0f}".format, "{:.3g}".format)


def render_quality_chart(role: str) -> SafeString:
    """Return a chart of the main metrics of the latest versions of `role`."""
    versions = ModelVersion.objects.filter(role=role).values_list("pk", "measures")[:MAX_CHARTED_VERSIONS]
    series = defaultdict(list)
    for version_id, metrics in reversed(versions):
        for metric in metrics:
            if metric["key"] in CHARTED_METRICS:
                series[metric["label"]].append((version_id, metric["candidate"]))
    return render_line_chart(series, "Quality by version", "v{:.0f}".format, "{:.3g}".format, from_zero=False)
