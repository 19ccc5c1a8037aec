from datetime import timedelta
from pathlib import Path

import pytest
from django.core.files.storage import default_storage
from django.utils import timezone

from annotation.registry.models import ModelVersion, Promotion
from annotation.registry.selectors import find_version, get_active_versions, load_active_models
from annotation.registry.services import promote_version, prune_versions, roll_back_version, use_base_model
from annotation.registry.storage import get_storage_path
from inference.errors import InputError
from inference.runtime import current_models, get_base_models


def read_weights(model):
    return (Path(model.name) / "model.safetensors").read_text()


def test_a_promotion_reaches_new_jobs_and_commands(make_version, django_capture_on_commit_callbacks):
    version = make_version()
    with django_capture_on_commit_callbacks(execute=True):
        promote_version(version)

    assert read_weights(current_models().verifier) == "weights 0"
    assert load_active_models().verifier.revision == f"v{version.pk}"
    assert load_active_models().proposer == get_base_models().proposer


def test_rollbacks_retrace_the_promotions_down_to_the_base(make_version):
    first, second = make_version(), make_version()
    promote_version(first)
    promote_version(second)
    promote_version(second)

    assert Promotion.objects.count() == 2
    assert roll_back_version(second) == first
    with pytest.raises(InputError, match="not active"):
        roll_back_version(second)
    assert roll_back_version(first) is None
    assert load_active_models() == current_models() == get_base_models()


def test_each_role_has_its_own_active_version(make_version):
    verifier, proposer = make_version(), make_version("proposer")
    promote_version(verifier)
    promote_version(proposer)
    use_base_model("verifier")
    assert get_active_versions() == {"proposer": proposer}


def test_pruning_retains_active_previous_recently_used_and_newest_versions(make_version):
    old, recently_used, previous, active, never_used, *newest = (make_version() for _ in range(8))
    for version in (old, recently_used, previous, active):
        promote_version(version)
    replaced = ModelVersion.objects.filter(pk__in=[old.pk, previous.pk])
    replaced.update(replaced_at=timezone.now() - timedelta(days=8))

    prune_versions()

    retained = [recently_used, previous, active, *newest]
    assert list(ModelVersion.objects.filter(pruned_at=None).order_by("pk")) == retained
    for version in (old, never_used, *retained):
        assert default_storage.exists(get_storage_path(version.key, "config.json")) == (version in retained)
    with pytest.raises(InputError, match="pruned"):
        promote_version(old)
    assert [roll_back_version(version) for version in (active, previous, recently_used)] == [
        previous,
        recently_used,
        None,
    ]


def test_from_storage_without_paths_a_worker_fetches_its_own_copy(make_version, settings, run_jobs):
    settings.STORAGES = {
        **settings.STORAGES,
        "default": {"BACKEND": "django.core.files.storage.InMemoryStorage"},
    }
    promote_version(make_version())
    assert current_models() == get_base_models()
    run_jobs()
    assert read_weights(current_models().verifier) == "weights 0"


@pytest.mark.parametrize("name", ["", "v", "x", "-1", "²", "7", "9" * 30])
def test_a_version_that_does_not_exist_is_named(db, name):
    with pytest.raises(InputError, match="There is no version"):
        find_version(name)
