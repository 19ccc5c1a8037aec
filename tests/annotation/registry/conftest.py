from itertools import count

import pytest

from annotation.registry.models import ModelVersion
from annotation.registry.storage import store_directory

METRIC = {"key": "general", "label": "CA <b>", "active": 0.9, "candidate": 0.95, "size": 54, "margin": 0.01}


@pytest.fixture
def make_version(db, tmp_path):
    numbers = count()

    def create_version(role="verifier"):
        number = next(numbers)
        (tmp_path / "config.json").write_text("{}")
        (tmp_path / "model.safetensors").write_text(f"weights {number}")
        return ModelVersion.objects.create(
            role=role,
            key=f"test-{number}",
            files=store_directory(f"test-{number}", tmp_path),
            base="owner/model@abc",
            losses=[1 / step for step in range(1, 100)],
            measures=[{**METRIC, "p_value": None}],
        )

    return create_version
