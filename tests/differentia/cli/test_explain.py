import json

import pytest
from typer.testing import CliRunner

import differentia
from annotation.explanations.benchmark_files import read_cases
from differentia.cli.main import build_app
from inference.benchmarks.explanations.cases import ROWS
from inference.errors import InputError
from inference.explain import engine
from inference.paths import get_data_directory
from inference.runtime import get_base_models

PREMISE = "A dog runs across a green field."
FALSE, TRUE, NEUTRAL = "A dog runs across a beach.", "A dog is running.", "A dog runs towards its owner."


def run_command(*arguments):
    result = CliRunner().invoke(build_app(), list(map(str, arguments)), catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result.stdout


def test_the_command_and_the_function_agree():
    output = json.loads(run_command("explain", FALSE, "--premise", PREMISE, "--json"))
    assert output == differentia.explain(FALSE, PREMISE).to_dict()
    assert (output["statement"], output["outcome"]) == (FALSE, "explained")
    assert output["instantiations"]


def test_a_statement_that_is_not_as_claimed_gets_a_low_confidence_outcome():
    results = differentia.explain([TRUE, NEUTRAL], PREMISE, method="no-hint")
    assert [(result.outcome, result.has_reason, result.plausibility > 0.5) for result in results] == [
        ("no_conflict", True, True)
    ] * 2
    assert "Doubted:" in run_command("explain", NEUTRAL, "--premise", PREMISE, "--method", "no-hint")
    outcomes = [
        result.outcome for result in differentia.explain([TRUE, FALSE], PREMISE, true=True, method="no-hint")
    ]
    assert outcomes == ["explained", "not_supported"]


@pytest.mark.parametrize(
    "arguments",
    [
        {"statement": " "},
        {"statement": 3},
        {"statement": [FALSE], "premise": ["a", "b"]},
        {"statement": FALSE, "instantiations": 11},
        {"statement": FALSE, "method": "magic"},
        {"statement": FALSE, "demonstrations": ["only a statement"]},
    ],
)
def test_the_function_refuses_bad_input(arguments):
    with pytest.raises(InputError):
        differentia.explain(**arguments)


def test_why_not_command_and_function_agree():
    arguments = "Is about sports.", "The bank raised its interest rate.", "She won the tennis final."
    output = json.loads(run_command("why-not", *arguments[:2], "--positive", arguments[2], "--json"))
    assert output == differentia.explain_sample(*arguments).to_dict()
    assert (output["outcome"], output["instantiations"]) == ("explained", [arguments[2]])
    holding = differentia.explain_sample("is about sports", "We won the football match.")
    assert holding.outcome == "no_conflict" and holding.plausibility > output["plausibility"]


def test_near_misses_command_and_function_agree():
    positives = ["She won the tennis final.", "We watched the football match.", "He plays golf on Sundays."]
    rows = json.loads(run_command("near-misses", "is about sports", *positives, "--json"))["near_misses"]
    assert [row["positive"] for row in rows] == positives
    assert [row["near_miss"] for row in rows] == differentia.write_near_misses("is about sports", positives)
    with pytest.raises(InputError, match="positive at index 1"):
        differentia.write_near_misses("is about sports", ["Goal!", None])


def test_interrupted_run_resumes(tmp_path, monkeypatch):
    (file := tmp_path / "statements.txt").write_text(f"{TRUE}\nA dog is outside.\n")
    calls, explain = [], engine.explain_statements

    def fail_on_second_call(batch, *rest):
        calls.append(batch[0].text)
        if len(calls) == 2:
            raise MemoryError
        return explain(batch, *rest)

    monkeypatch.setattr(engine, "BATCH_SIZE", 1)
    monkeypatch.setattr(engine, "explain_statements", fail_on_second_call)
    command = ["explain", "--file", file, "--premise", PREMISE, "--method", "no-hint", "--json"]
    with pytest.raises(MemoryError):
        run_command(*command)
    assert len(json.loads(run_command(*command))["explanations"]) == 2
    assert calls == [TRUE, "A dog is outside.", "A dog is outside."]
    assert not list((get_data_directory() / "unfinished").iterdir())


def test_the_benchmark_runs_each_kind_of_row(tmp_path, monkeypatch):
    monkeypatch.setattr("inference.explain.cgmh_edits.STEP_COUNT", 2)
    cases = [(FALSE, "contradiction"), (TRUE, "entailment"), (NEUTRAL, "neutral")]
    rows = [
        {"premise": PREMISE, "hypothesis": text, "label": label, "explanations": [text]}
        for text, label in cases
    ]
    (tmp_path / "dev.jsonl").write_text("\n".join(map(json.dumps, rows)))
    names, models = [*ROWS[:10], "in-context-2"], get_base_models()
    options = ["--classifier", models.pairwise, "--bertscore-model", models.embedder, "--json"]
    report = json.loads(
        run_command("benchmark", "explanations", tmp_path, *options, *(f"--row={name}" for name in names))
    )

    table = {row["name"]: row for row in report["rows"]}
    assert list(table) == names
    for metric in ("bleu", "rouge_l", "bertscore", "s_bert"):
        assert table["no-hint"][metric] < table["repeat"][metric] == pytest.approx(100, abs=0.1)
    assert table["correct"]["answers"][0]["instantiations"] == [TRUE]
    assert [case.statement.text for case in read_cases(tmp_path, true=True)] == [TRUE]


def test_the_official_comve_files_are_read(tmp_path):
    (tmp_path / "subtaskA_dev_data.csv").write_text("id,sent0,sent1\n7,Ice is cold.,Ice is hot.\n")
    (tmp_path / "subtaskC_dev_data.csv").write_text("id,FalseSent\n7,Ice is hot.\n")
    (tmp_path / "subtaskC_gold_answers.csv").write_text(
        '7,It is frozen.,"Hot ice melts, fast.",It is cold.\n'
    )
    (case,) = read_cases(tmp_path)
    assert (case.statement.text, case.correct) == ("Ice is hot.", "Ice is cold.")
    assert case.references == ("It is frozen.", "Hot ice melts, fast.", "It is cold.")
