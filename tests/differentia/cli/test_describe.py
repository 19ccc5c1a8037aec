import json
import os
import subprocess
import sys

import pytest
from typer.testing import CliRunner

from annotation.files import write_rows
from differentia.cli.main import build_app
from differentia.cli.report import to_printable
from inference.errors import InputError
from inference.studies import defaults
from support.processes import run_command
from support.texts import COOKING, SPORTS


def run_in_process(*arguments):
    return CliRunner().invoke(build_app(), list(map(str, arguments)), catch_exceptions=False)


@pytest.fixture
def table(tmp_path):
    rows = (
        [f"Sport ;9;{text}" for text in SPORTS] + [f"food;1;{text}" for text in COOKING] + [";;No group here"]
    )
    (tmp_path / "table.csv").write_text("\n".join(["Kind;Stars;Text", *rows]), encoding="utf-16")
    return tmp_path / "table.csv"


def test_two_files_give_only_json_without_a_database(tmp_path):
    for name, texts in (("a.txt", SPORTS), ("b.txt", COOKING)):
        (tmp_path / name).write_text("\n".join(texts))
    environment = os.environ | {"DIFFERENTIA_DATA_DIR": str(tmp_path / "data")}
    process = run_command(
        environment, "describe", tmp_path / "a.txt", tmp_path / "b.txt", "--effort", "quick", "--json"
    )
    first = json.loads(process.stdout)["descriptions"][0]
    assert first.keys() >= {"text", "accuracy", "interval", "p_value", "share_a", "share_b", "examples"}
    assert not (tmp_path / "data").exists()


def test_a_column_of_groups_is_printed_and_saved(table):
    report = table.with_suffix(".html")
    output = run_in_process(
        "describe", table, "--group", "kind", "--a", "sport", "--effort", "quick", "-o", report
    ).stdout
    assert "A: Sport (48 texts)    B: food (48 texts)" in output
    assert f"were left out (1). The first is at {table}, line 98." in output
    assert "Verifier: MoritzLaurer" in output
    assert "of A" in output
    assert "Sport" in report.read_text()


def test_a_score_column_defines_the_groups(table, monkeypatch):
    monkeypatch.setitem(defaults._DEFAULTS, "score", {"proposers": ("exact",)})
    result = json.loads(run_in_process("describe", table, "--score", "stars", "--json").stdout)
    assert (result["name_a"], result["size_a"], result["size_b"]) == ("high Stars (9 or more)", 48, 48)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("", "one of four ways"),
        ("--group kind", "one of four ways"),
        ("--group kind --a sport --score stars", "one of four ways"),
        ("--group kind --a tennis", "Its values are"),
        ("--group kind --a sport --b SPORT", "Both groups are"),
        ("--group colour --a red", "no column 'colour'"),
        ("--text kind --group kind --a sport", "the same column"),
        ("--score kind", "line 2"),
        ("--score stars --top 0", "whole number"),
    ],
)
def test_an_invalid_request_names_its_cause(table, options, message):
    with pytest.raises(InputError, match=message):
        run_in_process("describe", table, *options.split())


def test_control_characters_are_not_printed():
    assert to_printable("a\x1b[2J\r\nb") == "a [2J b"


def test_pairs_from_two_columns_two_files_or_a_pair_column_give_one_result(tmp_path, monkeypatch):
    monkeypatch.setitem(defaults._DEFAULTS, "compare", {"proposers": ("exact",)})
    monkeypatch.chdir(tmp_path)
    rows = [(index, f"**{text}**" if index % 2 else text, text) for index, text in enumerate(SPORTS)]
    write_rows(tmp_path / "wide.csv", ["id", "new", "old"], rows)
    long_rows = {
        name: [(row[0], name, row[index]) for row in rows] for index, name in ((1, "new"), (2, "old"))
    }
    for name, file_rows in (*long_rows.items(), ("long", long_rows["new"] + long_rows["old"])):
        write_rows(tmp_path / f"{name}.csv", ["id", "model", "text"], file_rows)
    commands = [
        "wide.csv --text new --other-text old",
        "new.csv old.csv --pair id",
        "long.csv --group model --a new --pair id",
    ]
    results = [
        json.loads(run_in_process("describe", *command.split(), "--json").stdout) for command in commands
    ]
    assert results[0]["descriptions"][0]["share_a"] == 0.5
    assert results[0]["descriptions"] == results[1]["descriptions"] == results[2]["descriptions"]


def test_help_imports_no_numerical_library():
    code = "import sys; from differentia.cli.commands import audit, clusters, describe, shift; "
    code += "sys.exit(bool(sys.modules.keys() & {'numpy', 'scipy', 'torch', 'django', 'pyarrow'}))"
    subprocess.run([sys.executable, "-c", code], check=True)
