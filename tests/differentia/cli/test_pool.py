import json
from contextlib import nullcontext

import pytest
from typer.testing import CliRunner

from annotation.pool.models import Sample
from differentia.cli.commands.pool import app
from inference.errors import InputError
from support.voting import make_campaign


@pytest.fixture
def run_pool(db, monkeypatch):
    """Runs a command on the test database, which is open already."""
    monkeypatch.setattr("differentia.stack.session.open_database", nullcontext)
    return lambda *arguments: (
        CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False).stdout
    )


def test_a_hypothesis_goes_from_entry_to_export(run_pool, tmp_path):
    pk = run_pool("add", "Is about owls", "--contrast", "is about taxes", "--tag", "birds").strip()
    assert "samples kept" in run_pool("generate", "--tag", "birds", "--count", 2)
    run_pool("write", "is about owls", "=A barn owl hooted.", "--vouch")
    details = json.loads(run_pool("show", pk, "--json"))
    assert (details["status"], details["positives"]) == ("voting", 1)

    file = tmp_path / "owls.csv"
    run_pool("export", file)
    assert "| A curator | 1 |" in (tmp_path / "owls.csv.md").read_text()
    assert json.loads(run_pool("import", file, "--json"))["known_samples"] == len(details["samples"])

    assert run_pool("retire", pk) == "Retired 1 hypothesis.\n"
    assert run_pool("list", "--tag", "birds") == ""
    assert run_pool("restore", "--tag", "birds") == "Restored 1 hypothesis.\n"


def test_samples_are_sent_discarded_and_restored(run_pool):
    campaign = make_campaign()
    sample_id = run_pool("write", "is about sports", "Goal!").strip()
    assert "Samples sent there: 1" in run_pool("send", "is about sports", "--campaign", campaign.pk)
    run_pool("discard", sample_id)
    assert campaign.questions.get().status == "withdrawn"
    run_pool("discard", sample_id, "--undo")
    assert campaign.questions.get().status == "open"


def test_samples_are_explained_and_edited_into_near_misses(run_pool):
    run_pool("write", "is about sports", "She won the tennis final.", "--vouch")
    sample_id = run_pool("write", "is about sports", "The bank raised its interest rate.").strip()
    result = json.loads(run_pool("why-not", sample_id, "--json"))
    assert result["instantiations"] == ["She won the tennis final."] and result["plausibility"] < 0.5
    output = run_pool("near-misses", "is about sports")
    assert output == f"Near misses sent to voting: {Sample.objects.filter(kind='near_miss').count()}.\n"


@pytest.mark.parametrize(
    "arguments",
    [
        ["retire"],
        ["send", "is about sports"],
        ["send", "is about sports", "--campaign", "9" * 30],
        ["discard", "9" * 30],
        ["retire", "--tag", " "],
        ["show", "9" * 30],
        ["list", "--status", "x"],
        ["export", "pool.txt"],
    ],
)
def test_invalid_arguments_raise_input_error(run_pool, arguments):
    with pytest.raises(InputError):
        run_pool(*arguments)
