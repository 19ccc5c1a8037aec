from dataclasses import replace
from pathlib import Path

import pytest
from django.utils import timezone

from annotation.registry.models import ModelVersion
from annotation.studies.models import Study
from annotation.studies.selectors.model_sets import get_study_models
from inference.errors import InputError
from inference.runtime import Model, get_base_models


def test_a_retrained_model_is_found_on_another_worker_until_it_is_pruned(db):
    version = ModelVersion.objects.create(role="verifier", key="verifier-abc")
    remote_model = Model("/another/worker/verifier-abc", f"v{version.pk}")
    study = Study(model_set=replace(get_base_models(), verifier=remote_model).to_dict())
    local_models = get_study_models(study)
    assert local_models.verifier.revision == remote_model.revision
    assert not Path(local_models.verifier.name).is_relative_to("/another")
    assert local_models.proposer == get_base_models().proposer

    ModelVersion.objects.update(pruned_at=timezone.now())
    with pytest.raises(InputError, match="Repeat the study"):
        get_study_models(study)
