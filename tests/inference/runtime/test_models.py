import json
import selectors
import shutil
import socket
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from huggingface_hub import constants

from inference import runtime
from inference.errors import InputError
from inference.paths import get_data_directory
from inference.runtime import (
    Model,
    ModelSet,
    current_models,
    get_base_models,
    get_model_directory,
    resolve_revision,
)
from inference.runtime.artifacts import get_or_build_artifact


@pytest.fixture
def model_directory(tmp_path, monkeypatch):
    monkeypatch.setenv("DIFFERENTIA_CACHE_DIR", str(tmp_path / "cache"))
    directory = tmp_path / "my model"
    directory.mkdir()
    (directory / "config.json").write_text("{}")
    (directory / "model.safetensors").write_bytes(b"weights")
    return directory


def test_environment_sets_models_revisions_and_endpoints(monkeypatch):
    monkeypatch.setenv("DIFFERENTIA_VERIFIER_MODEL", "org/model@v2")
    monkeypatch.setenv("DIFFERENTIA_PROPOSER_MODEL", "llama3@8b")
    monkeypatch.setenv("DIFFERENTIA_PROPOSER_URL", "http://127.0.0.1:8200/v1/")
    models = get_base_models()
    assert models.verifier == Model("org/model", "v2")
    assert models.proposer == Model("llama3@8b", endpoint="http://127.0.0.1:8200/v1")
    assert models.generator.endpoint is None
    assert ModelSet.from_dict(json.loads(json.dumps(models.to_dict()))) == models


def test_promoted_model_resolves_after_data_directory_moves(tmp_path, monkeypatch):
    monkeypatch.setenv("DIFFERENTIA_DATA_DIR", str(tmp_path / "old"))
    runtime.write_promoted_models({"verifier": Model(str(get_data_directory() / "models" / "7"), "v7")})
    (tmp_path / "old").rename(tmp_path / "new")
    monkeypatch.setenv("DIFFERENTIA_DATA_DIR", str(tmp_path / "new"))
    assert current_models().verifier == Model(str(get_data_directory() / "models" / "7"), "v7")
    assert str(current_models().verifier) == "7@v7"
    assert current_models().proposer == get_base_models().proposer
    runtime.write_promoted_models({})
    assert current_models() == get_base_models()


def test_revision_is_hub_commit_or_file_fingerprint(model_directory):
    assert len(resolve_revision(get_base_models().embedder).revision) == 40
    original = resolve_revision(Model(str(model_directory)))
    (model_directory / "model.safetensors").write_bytes(b"other weights")
    assert resolve_revision(Model(str(model_directory))) != original


def test_pickled_weights_are_refused(model_directory):
    (model_directory / "model.safetensors").rename(model_directory / "pytorch_model.bin")
    with pytest.raises(InputError, match="Pickled"):
        get_model_directory(Model(str(model_directory)))


def test_remote_code_is_never_run(model_directory, monkeypatch):
    from inference.runtime.torch_backend.pretrained import load_config, load_torch_model

    # By default, transformers asks whether to run it.
    monkeypatch.setattr("builtins.input", lambda *_: "y")
    (model_directory / "custom.py").write_text(f"open({str(model_directory / 'ran')!r}, 'w')")
    classes = {"AutoConfig": "custom.Config", "AutoModel": "custom.Model"}
    (model_directory / "config.json").write_text(json.dumps({"model_type": "custom", "auto_map": classes}))
    for load in (load_config, lambda directory: load_torch_model(directory, "encoder", "float32")):
        with pytest.raises(InputError):
            load(model_directory)
    assert not (model_directory / "ran").exists()


@pytest.mark.parametrize("name", ["/no/such/directory", "./nowhere", "not a name"])
def test_error_quotes_invalid_model_name(name):
    with pytest.raises(InputError, match=name):
        get_model_directory(Model(name))


def test_model_unsuited_to_role_is_rejected():
    models = get_base_models()
    for load, model in [
        (runtime.load_language_model, models.verifier),
        (runtime.load_verifier, models.embedder),
        (runtime.load_embedder, models.generator),
    ]:
        with pytest.raises(InputError, match="cannot"):
            load(model)


@pytest.mark.parametrize("variable", ["DIFFERENTIA_DEVICE", "DIFFERENTIA_PRECISION"])
def test_error_names_invalid_variable(variable, monkeypatch):
    monkeypatch.setenv(variable, "fast")
    with pytest.raises(InputError, match=variable):
        runtime.load_embedder(get_base_models().embedder)


def test_concurrent_requests_build_artifact_once(model_directory):
    builds = []
    with ThreadPoolExecutor(4) as executor:
        directories = set(
            executor.map(lambda _: get_or_build_artifact(model_directory, "kind", builds.append), range(4))
        )
    assert len(directories) == len(builds) == 1


def test_failed_build_leaves_no_partial_artifact(model_directory):
    def raise_disk_full(output_directory):
        (output_directory / "partial").touch()
        raise OSError(28, "No space left on device")

    with pytest.raises(InputError, match="No space left"):
        get_or_build_artifact(model_directory, "kind", raise_disk_full)
    assert not (get_or_build_artifact(model_directory, "kind", lambda _: None) / "partial").exists()


def test_artifacts_of_deleted_model_are_removed(model_directory):
    copy = Path(shutil.copytree(model_directory, model_directory.with_name("copy")))
    artifact, orphan = (
        get_or_build_artifact(model_directory, "kind", lambda _: None),
        get_or_build_artifact(copy, "kind", lambda _: None),
    )
    shutil.rmtree(copy)
    get_or_build_artifact(model_directory, "other", lambda _: None)
    assert artifact.exists()
    assert not orphan.exists()


def test_int8_models_run_without_importing_torch(monkeypatch):
    monkeypatch.setenv("DIFFERENTIA_DEVICE", "cpu")
    program = (
        "from inference.runtime import *; models = get_base_models();"
        "load_embedder(models.embedder).embed_texts(['a']);"
        "load_verifier(models.verifier).score([('is a', 'a')]);"
        "load_language_model(models.generator).generate([Chat('a')], Sampling(max_tokens=1))"
    )
    exec(program, {})
    check = "; import sys; assert 'torch' not in sys.modules"
    subprocess.run([sys.executable, "-c", program + check], check=True, cwd=Path(runtime.__file__).parents[2])


def test_failed_download_raises_input_error(monkeypatch):
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", True)
    with pytest.raises(InputError, match="Could not download"):
        get_model_directory(Model(get_base_models().embedder.name, "no-such-revision"))


def test_etag_timeout_is_capped_below_socket_overflow(monkeypatch):
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", True)
    monkeypatch.setattr(constants, "HF_HUB_ETAG_TIMEOUT", 1_500_000_000)
    with pytest.raises(InputError):
        get_model_directory(Model(get_base_models().embedder.name, "no-such-revision"))
    first, second = socket.socketpair()
    with first, second, selectors.DefaultSelector() as selector:
        selector.register(first, selectors.EVENT_WRITE)
        assert selector.select(constants.HF_HUB_ETAG_TIMEOUT)
