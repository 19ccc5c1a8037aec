import json

import pytest
from typer.testing import CliRunner

import differentia
from annotation.files import read_table
from differentia.cli.main import build_app
from inference.errors import InputError
from support.labelling import OFFICE, encode_csv
from support.texts import COOKING, SPORTS


def run_cli(*arguments):
    return CliRunner().invoke(build_app(), list(map(str, arguments)), catch_exceptions=False)


@pytest.fixture
def file(tmp_path):
    path = tmp_path / "in.csv"
    path.write_bytes(encode_csv([("id", "message"), (1, SPORTS[0]), (2, ""), (3, COOKING[0])]))
    return path


def test_a_file_is_labelled_zero_shot_without_a_database(file, tmp_path):
    codebook = tmp_path / "codes.csv"
    codebook.write_bytes(encode_csv([("name", "hypothesis"), ("sports", "is about sports")]))

    run_cli("label", file, "--codebook", codebook, "-o", tmp_path / "a.parquet")
    run_cli("label", file, "--text", "2", "--hypothesis", "is about cooking", "-o", tmp_path / "b.xlsx")

    first, second = read_table(tmp_path / "a.parquet"), read_table(tmp_path / "b.xlsx")
    assert first.columns == ["id", "message", "sports_label", "sports_probability", "sports_source"]
    assert first.get_column("sports_label") == ["yes", "", "no"]
    assert second.get_column("is about cooking_label") == ["no", "", "yes"]


def test_bad_arguments_are_refused_before_any_output(file, tmp_path):
    output, hypothesis = tmp_path / "out.csv", ["--hypothesis", "is rude"]
    cases = {
        "exactly one of": ["-o", output],
        "must end in": [*hypothesis, "-o", tmp_path / "out.pdf"],
        "would be overwritten": [*hypothesis, "-o", file],
        "has no column 'body'": [*hypothesis, "--text", "body", "-o", output],
        "already in the codebook": [*hypothesis, *hypothesis, "-o", output],
    }
    for message, arguments in cases.items():
        with pytest.raises(InputError, match=message):
            run_cli("label", file, *arguments)
    assert not output.exists()


def test_the_python_function_keeps_the_order_and_marks_blank_texts():
    result = differentia.label([SPORTS[0], None, COOKING[0], SPORTS[0]], "is about sports")

    assert result.labels == {"is about sports": [True, None, False, True]}
    assert result.to_dict()["is about sports_source"] == ["model", None, "model", "model"]
    with pytest.raises(InputError, match="either hypotheses or a project"):
        differentia.label(SPORTS)


def test_the_benchmark_reports_f1_within_the_budget(tmp_path):
    rows = [{"text": text, "labels": ["office"]} for text in OFFICE]
    rows += [{"text": text, "labels": ["ball_sports"]} for text in SPORTS[:12]]
    (corpus := tmp_path / "corpus.jsonl").write_text("\n".join(map(json.dumps, rows)))

    result = json.loads(run_cli("benchmark", "labelling", corpus, "--votes", 60, "--json").stdout)

    assert [task["hypothesis"] for task in result["hypotheses"]] == ["is about ball sports"]
    assert result["f1"] > 0.7
    assert 50 < result["votes_per_hypothesis"] <= 60
    assert result["audit_votes_per_hypothesis"] > 0
