"""Reads guideline versions."""

from collections.abc import Collection

from annotation.db.sql import fetch_instances, format_id_array
from annotation.voting.models import GuidelineVersion


def get_current_versions(guideline_ids: Collection[int]) -> dict[int, GuidelineVersion]:
    """Return each guideline's latest version by guideline id. An empty `guideline_ids` costs no query."""
    if not guideline_ids:
        return {}
    clauses = """AS version WHERE guideline_id = ANY(%s) AND number = (
        SELECT max(number) FROM voting_guidelineversion WHERE guideline_id = version.guideline_id
    )"""
    return {
        version.guideline_id: version
        for version in fetch_instances(GuidelineVersion, clauses, [format_id_array(guideline_ids)])
    }
