import json
from collections import Counter

from django.db.models import Count
from django.template.loader import render_to_string

from annotation.pool.import_export.exports import COLUMN_TYPES, get_exported_samples
from annotation.pool.models import Origin, VerifiedBy


def render_data_card(file_name: str, *, labelled_only: bool = False) -> str:
    """Return a Hugging Face data card. As README.md beside the file, it makes the directory a data set."""
    samples = get_exported_samples(labelled_only)
    writers, verifiers, models = Counter[str](), Counter[str](), Counter[str]()
    groups = samples.values_list(*("origin", "written_by", "verified_by")).annotate(count=Count("pk"))
    for origin, writer, verified_by, count in groups:
        writers[Origin(origin).label] += count
        verifiers[VerifiedBy(verified_by).label if verified_by else "Nobody yet"] += count
        if origin == Origin.MODEL:
            models[writer or "not recorded"] += count
    return render_to_string(
        "pool/data_card.md",
        {
            # A JSON string is also a YAML string and a Python one.
            "quoted_name": json.dumps(file_name),
            "builder": {"csv": "csv", "parquet": "parquet"}.get(file_name.rpartition(".")[2].lower(), "json"),
            "columns": COLUMN_TYPES.items(),
            "hypotheses": samples.values("hypothesis").distinct().count(),
            "samples": writers.total(),
            "writers": writers.most_common(),
            "verifiers": verifiers.most_common(),
            "models": models.most_common(10),
            "labelled_only": labelled_only,
        },
    )
