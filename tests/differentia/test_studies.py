"""The commands and Python functions audit, shift and clusters."""

import json
import random
import subprocess
import sys

import pytest
from typer.testing import CliRunner

import differentia
from annotation.files import read_table, write_rows
from differentia.cli.main import build_app
from inference.errors import InputError
from inference.paths import get_fixtures_directory
from inference.studies import defaults
from inference.studies.results import StudyResult

TICKETS = get_fixtures_directory() / "examples" / "support_tickets.csv"
WORDS = [a + b + c for a in "bdfgk" for b in "aeiu" for c in "lmprz"]


@pytest.fixture
def exact_rules_only(monkeypatch):
    for study_type, options in defaults._DEFAULTS.items():
        monkeypatch.setitem(defaults._DEFAULTS, study_type, {**options, "proposers": ("exact",)})


def run_command(*arguments):
    return CliRunner().invoke(build_app(), list(map(str, arguments)), catch_exceptions=False)


def generate_monthly_texts(first_link_month, seed=0):
    """Return the dates and texts of six months. From `first_link_month` on, 60% of texts have a link."""
    rng = random.Random(seed)
    months = [1 + n % 6 for n in range(600)]
    links = [["www.example.org"] * (month >= first_link_month and rng.random() < 0.6) for month in months]
    return [f"15.{month}.2024" for month in months], [" ".join(rng.sample(WORDS, 6) + link) for link in links]


def test_clusters_follow_the_topics_and_get_distinct_names(tmp_path):
    result = run_command(
        "clusters", TICKETS, "--k", 3, "--json", "--rows", tmp_path / "r.csv", "-o", tmp_path / "r.html"
    )
    assert len(json.loads(result.stdout)["groups"]) == 3
    rows = read_table(tmp_path / "r.csv")
    assert len(set(rows.get_column("cluster_name")) - {""}) == 3
    pairs = list(zip(rows.get_column("team"), rows.get_column("cluster"), strict=True))
    assert sum(sorted(map(pairs.count, set(pairs)))[-3:]) > 100
    assert (tmp_path / "r.html").read_text(encoding="utf-8").count('r="3.5"') == 120


def test_cluster_names_are_accurate_across_seeds():
    texts = read_table(TICKETS).get_texts()
    results = [differentia.clusters(texts, k=3, seed=seed) for seed in range(4)]
    accuracies = [group.best.accuracy for result in results for group in result.groups]
    assert len(accuracies) == 12
    assert sum(accuracy > 0.7 for accuracy in accuracies) >= 10, accuracies


def test_given_clusters_keep_their_labels_and_never_share_a_name(exact_rules_only):
    _, texts = generate_monthly_texts(first_link_month=7)
    labels = [n % 10 for n in range(200)] + [99]
    texts = [
        f"{text} www.example.org" if label < 2 else text for text, label in zip(texts, labels, strict=False)
    ]
    study = differentia.clusters(texts, labels)
    assert [group_result.name for group_result in study.groups] == [*map(str, range(10)), "99"]
    assert len(set(study.names.values())) == len(study.names) >= 2
    assert "too few" in study[99].comparison.notes[0]


def run_shift(path, first_link_month, seed, *options):
    rows = zip(*generate_monthly_texts(first_link_month, seed), strict=True)
    write_rows(path, ["Date", "Text"], rows)
    return run_command("shift", path, "--time", "date", "--seed", seed, *options)


def count_detected_shifts(path, first_link_month, seed_count):
    """Return for how many seeds `--fail-on-change` reports a change, in both its status and its output."""
    results = [run_shift(path, first_link_month, seed, "--fail-on-change") for seed in range(seed_count)]
    outcomes = [(result.exit_code, "The texts changed." in result.stdout) for result in results]
    assert set(outcomes) <= {(3, True), (0, False)}
    return outcomes.count((3, True))


def test_shift_detects_a_planted_change_for_every_seed(exact_rules_only, tmp_path):
    assert count_detected_shifts(tmp_path / "texts.csv", first_link_month=5, seed_count=10) == 10
    assert run_shift(tmp_path / "texts.csv", first_link_month=5, seed=0).exit_code == 0


def test_the_false_positive_rate_of_shift_is_within_its_significance_level(exact_rules_only, tmp_path):
    # At a true rate of 5%, four is the 95th percentile of the count in 40 trials.
    assert count_detected_shifts(tmp_path / "texts.csv", first_link_month=7, seed_count=40) <= 4


def test_a_shift_plots_each_description_over_time(exact_rules_only):
    dates, texts = generate_monthly_texts(first_link_month=5)
    study = differentia.shift(texts, dates, top=10)
    shares = study.groups[0].trends["contains a link"]
    assert [share.period for share in shares] == [f"2024-0{month}" for month in range(1, 7)]
    assert [share.share > 0.4 for share in shares] == [False] * 4 + [True] * 2
    assert StudyResult.from_dict(json.loads(json.dumps(study.to_dict()))).groups == study.groups
    assert "2024-06" in study._repr_html_()
    assert "mathjax_ignore" in study._repr_html_()


def test_audit_takes_pandas_columns_with_missing_values(exact_rules_only):
    import pandas

    dates, texts = generate_monthly_texts(first_link_month=4)
    frame = pandas.DataFrame(
        {"text": texts, "late": [int(date[3] > "3") for date in dates]}, index=range(5, 605)
    )
    frame.loc[5, "text"], frame.loc[6, "late"] = None, None
    study = differentia.audit(frame.text, frame.late)
    assert "contains a link" in [shortcut.text for shortcut in study[1].shortcuts]
    assert "left out (2)" in study.notes[0]
    assert set(pandas.DataFrame(study.to_rows()).kind) == {"description", "shortcut"}


def test_audit_prints_shortcuts_and_saves_the_rows_against_them(exact_rules_only, tmp_path):
    _, texts = generate_monthly_texts(first_link_month=4)
    labels = ["late" if n % 6 >= 3 and n > 30 else "early" for n in range(600)]
    write_rows(path := tmp_path / "texts.tsv", ["class", "text"], zip(labels, texts, strict=True))
    result = run_command("audit", path, "--text", 2, "--label", 1, "--against", tmp_path / "against.csv")
    assert "Shortcuts to late:\n" in result.stdout
    against = [row for row in read_table(tmp_path / "against.csv").iter_rows() if row[3] == "contains a link"]
    assert [row[1] for row in against] == [text for text in texts[:31] if "www." in text] != []


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["audit", TICKETS, "--label", "team", "-o", "report.pdf"], "must end in"),
        (["audit", TICKETS, "--label", "team", "--against", TICKETS], "would be overwritten"),
        (["clusters", TICKETS, "--k", 1], "from 2 to"),
        (["clusters", TICKETS, "--k", 3, "--cluster", "team"], "either a number"),
        (["shift", TICKETS, "--time", "date", "--since", "soon"], "'soon' is not a date"),
    ],
)
def test_bad_arguments_are_refused_before_any_work(arguments, message):
    with pytest.raises(InputError, match=message):
        run_command(*arguments)


def test_columns_of_different_lengths_are_refused():
    with pytest.raises(InputError, match="2 texts but 1 labels"):
        differentia.audit(["a", "b"], ["x"])


def test_the_tools_need_no_django():
    code = "import sys; from differentia import audit, clusters, shift; sys.exit('django' in sys.modules)"
    subprocess.run([sys.executable, "-c", code], check=True)
