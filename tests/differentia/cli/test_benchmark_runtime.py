import json
import shutil

import pytest
from typer.testing import CliRunner

from differentia.cli.main import build_app
from inference.runtime import get_base_models, get_model_directory
from support.tiny_models import create_tiny_model


def run_benchmark(*arguments):
    result = CliRunner().invoke(build_app(), ["benchmark", "runtime", *arguments], catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result.stdout


def test_models_without_weights_are_timed_and_match_their_baselines(tmp_path, monkeypatch):
    create_tiny_model(tmp_path / "generator", "llama")
    (tmp_path / "generator" / "model.safetensors").unlink()
    without_weights = shutil.ignore_patterns("*.safetensors")
    shutil.copytree(
        get_model_directory(get_base_models().verifier), tmp_path / "verifier", ignore=without_weights
    )
    config_path = tmp_path / "verifier" / "config.json"
    config_path.write_text(json.dumps(json.loads(config_path.read_text()) | {"num_hidden_layers": 2}))
    for role in ("generator", "verifier"):
        monkeypatch.setenv(f"DIFFERENTIA_{role.upper()}_MODEL", str(tmp_path / role))
    monkeypatch.setenv("DIFFERENTIA_PRECISION", "float32")

    report = json.loads(run_benchmark("--random-weights", "--size", "2", "--json"))
    samples, packed, unpacked, embeddings, training = report["measurements"]
    assert report["random_weights"]
    assert samples["details"]["max_greedy_regret"] < 1e-3
    assert unpacked["details"]["mean_log_odds_error"] < 1e-4
    assert embeddings["details"]["min_cosine"] > 0.9999
    for row in (packed, training):
        assert row["speedup"] == pytest.approx(row["rate"] / row["baseline_rate"])


def test_report_names_the_model_and_the_baseline():
    output = run_benchmark("--workload", "embedder", "--size", "4")
    assert "all-MiniLM-L6-v2" in output
    assert "a second with sentence-transformers" in output
