import json

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile

from annotation.pool.import_export.data_card import render_data_card
from annotation.pool.import_export.exports import FORMATS, export_chunks
from annotation.pool.import_export.parsing import read_pool_file
from annotation.pool.import_export.preview import preview_import
from annotation.pool.models import Hypothesis, Sample
from annotation.pool.selectors.verified import iter_verified_samples
from annotation.pool.services.hypotheses import (
    add_hypothesis,
    edit_hypothesis,
    restore_hypotheses,
    retire_hypotheses,
)
from annotation.pool.services.imports import import_pool
from annotation.pool.services.samples import add_written_samples, discard_sample
from annotation.pool.services.starter import load_starter_pool
from annotation.voting.models import Question, Vote
from inference.errors import InputError

pytestmark = pytest.mark.django_db
SPECIAL_TEXTS = [
    "=SUM(A1:A9)",
    "'=quoted",
    "-1 point",
    "NA",
    "007",
    'two\nlines, "quoted"; é 😀',
    "tab\there \\N",
]


def export_bytes(file_format="jsonl", **options):
    return b"".join(export_chunks(file_format, **options))


def export_sorted_lines():
    return sorted(export_bytes().decode().splitlines())


def import_content(content, name="pool.csv"):
    return import_pool(
        read_pool_file(content if isinstance(content, bytes) else content.encode(), name), None
    )


@pytest.fixture
def pool(sports, curator, vote):
    first, second, *_ = add_written_samples(sports, SPECIAL_TEXTS, curator, holds=True)
    vote(first, "yes")
    vote(second, "no")
    add_written_samples(sports, ["Stew"], curator, holds=False, vouched=True)
    Sample.objects.create(
        hypothesis=sports,
        text="Rain",
        kind="contrast",
        origin="model",
        given_label=False,
        given_by="inferred",
    )
    add_hypothesis("has no samples", curator)
    country = add_hypothesis("is about Turkey", curator)
    add_written_samples(country, ["Ankara"], curator, holds=True, vouched=True)
    edit_hypothesis(country, curator, text="is about turkey")
    add_written_samples(add_hypothesis("is old", curator), ["Yore"], curator, holds=True)
    retire_hypotheses(Hypothesis.objects.filter(text="is old"), curator)
    load_starter_pool()
    edit_hypothesis(Hypothesis.objects.get(text="is polite"), curator, contrast="", tags=["manners"])


@pytest.mark.parametrize("file_format", FORMATS)
def test_an_export_imported_into_an_empty_install_gives_the_same_pool(pool, file_format):
    before, file = export_sorted_lines(), export_bytes(file_format)
    Hypothesis.objects.all().delete()
    Vote.objects.all().delete()
    Question.objects.all().delete()
    import_content(file, f"pool.{file_format}")
    assert export_sorted_lines() == before
    assert Question.objects.filter(status="open").count() == len(SPECIAL_TEXTS) - 2
    second_report = import_content(file, f"pool.{file_format}")
    assert (second_report.new_hypotheses, second_report.changed_hypotheses, second_report.new_samples) == (
        0,
        0,
        0,
    )


def test_import_applies_its_edits_to_starter_hypotheses(pool):
    file = export_bytes()
    Hypothesis.objects.all().delete()
    load_starter_pool()
    import_content(file, "pool.jsonl")
    polite = Hypothesis.objects.get(text="is polite")
    assert (polite.contrast, polite.tags) == ("", ["manners"])


def test_a_formula_stays_text_in_a_spreadsheet(pool):
    assert b'"\'=SUM(A1:A9)"' in export_bytes("csv")


@pytest.mark.parametrize("file_format", FORMATS)
def test_hugging_face_datasets_loads_the_export_with_its_card(pool, file_format, tmp_path):
    import datasets

    name = f"pool.{file_format}"
    (tmp_path / name).write_bytes(export_bytes(file_format, labelled_only=True))
    (tmp_path / "README.md").write_text(card := render_data_card(name, labelled_only=True))
    loaded = datasets.load_dataset(str(tmp_path), cache_dir=str(tmp_path / ".cache"))["train"]
    assert list(loaded["label"]) == [1, 0, 0, 0]
    assert set(loaded["hypothesis"]) == {"is about sports"}
    assert "| Crowd vote | 2 |" in card and "| Inferred, no vote | 1 |" in card


def test_a_file_with_bad_rows_names_each_and_imports_nothing():
    file = "hypothesis,text,label\nis kind,Thanks,1\nis kind,Go,maybe\n,Hi,1\nis kind,Thanks,0\nis kind,,1\n"
    errors = preview_import(read_pool_file(file.encode(), "pool.csv")).errors
    assert [error.split(":")[0] for error in errors] == [f"pool.csv, line {n}" for n in (3, 4, 5, 6)]
    with pytest.raises(InputError, match="line 3: Column 'label' has 'maybe'"):
        import_content(file)
    assert not Hypothesis.objects.exists()


def test_duplicates_and_errors_are_detected_across_chunks(monkeypatch):
    monkeypatch.setattr("annotation.files.source.BLOCK_SIZE", 50)
    monkeypatch.setattr("annotation.db.staging.BATCH_SIZE", 7)
    import_content("hypothesis,text,label\nis odd,t0,0\nis odd,t2,1\n")
    lines = [f"is {['odd', 'even'][n % 2]},t{n % 150},{['1', ''][n % 2]}\n" for n in range(300)]
    file = "hypothesis,text,label\n" + "".join(lines)

    bad = file + "is odd,t4,0\nis odd,x,maybe\n" * 60
    preview = preview_import(read_pool_file(bad.encode(), "pool.csv"))
    assert preview.error_count == 120
    assert [error.split(":")[0] for error in preview.errors] == [
        f"pool.csv, line {n}" for n in range(302, 352)
    ]
    with pytest.raises(InputError, match="and 110 more"):
        import_content(bad)
    assert Sample.objects.count() == 2

    result = import_content(file)
    assert (result.new_samples, result.to_vote, result.known_samples) == (148, 75, 2)
    assert (
        "(150 in all)" in result.notes[0]
        and "another label" in result.notes[1]
        and "(1 in" in result.notes[1]
    )
    assert [row["text"] for row in result.first_rows] == ["t0", "t2", "t1", "t3"]
    even = Sample.objects.filter(hypothesis__text="is even").order_by("pk")
    assert [(sample.text, sample.question.subject["text"]) for sample in even] == [
        (f"t{n}",) * 2 for n in range(1, 150, 2)
    ]


def test_spreadsheet_with_a_title_row_and_cp1252_is_read():
    import_content(
        "My pool\r\n\r\n Hypothesis ;TEXT;Label\r\nIs kind.;Café?;YES\r\nis KIND;Go;No\r\n".encode("cp1252")
    )
    labels = [(sample.hypothesis, sample.text, sample.holds) for sample in iter_verified_samples()]
    assert labels == [("is kind", "Café?", True), ("is kind", "Go", False)]
    assert import_content("hypothesis,text,label\nis kind,Cafe\u0301?,1\n").known_samples == 1


def test_an_import_never_overwrites_a_verdict(sports, curator, vote):
    vote(add_written_samples(sports, ["Goal!"], curator, holds=True)[0], "yes")
    result = import_content("hypothesis,text,label\nis about sports,Goal!,0\n")
    assert "another label" in result.notes[0]
    assert [sample.holds for sample in iter_verified_samples()] == [True]
    assert Hypothesis.objects.get().contrast == "is about cooking"


def test_the_papers_prompts_count_as_verified_by_their_source():
    prompt = "Group A: Woof\nGroup A: Both\nGroup A: \n\nGroup B: Meow\nGroup B: Both\n"
    prompt += "Group B: uses past tense\n\nCompared to sentences from Group B"
    line = json.dumps({"prompt": prompt, "completion": " is about dogs."}) + "\n"
    result = import_content(line * 2, "prompts.jsonl")
    samples = Sample.objects.annotate_labels().order_by("pk")
    assert [(sample.text, sample.label, sample.verified_by) for sample in samples] == [
        ("Woof", True, "source"),
        ("Meow", False, "source"),
    ]
    assert len(result.notes) == 3 and not Question.objects.exists()


def test_the_preview_says_what_an_older_export_would_undo(sports, curator):
    edit_hypothesis(sports, curator, contrast="")
    older = export_bytes()
    edit_hypothesis(sports, curator, contrast="is dull")
    retire_hypotheses(Hypothesis.objects.all(), curator)
    cleared, restored = preview_import(read_pool_file(older, "pool.jsonl")).notes
    assert "clears the contrast of 1" in cleared and "reopens voting on, 1" in restored


def test_samples_of_a_retired_hypothesis_are_not_reported_for_voting(sports, curator):
    retire_hypotheses(Hypothesis.objects.all(), curator)
    report = import_content(
        "hypothesis,text,label\nis about sports,Goal!,\nis about sports,Stew,0\nis kind,Thanks,\n"
    )
    assert (report.new_samples, report.retired_samples) == (3, 2)
    assert report.to_vote == Question.objects.filter(status="open").count() == 1
    assert "1 for voting, 2 unused" in str(report)
    restore_hypotheses(Hypothesis.objects.all(), curator)
    assert Question.objects.filter(status="open").count() == 2


def test_import_reports_the_discarded_samples_that_it_leaves(sports, curator):
    discard_sample(add_written_samples(sports, ["Goal!"], curator, holds=True)[0], curator)
    report = import_content("hypothesis,text,label\nis about sports,Goal!,1\n")
    assert (report.known_samples, len(report.notes)) == (1, 1) and "discarded" in report.notes[0]
    assert not Sample.objects.filter_active().exists()


def test_imported_texts_are_real_unless_their_origin_says_otherwise():
    import_content("hypothesis,text,label\nis kind,Thanks,1\n")
    import_content("hypothesis,text,label,origin\nis kind,Cheers,1,model\nis kind,Ta,1,\n")
    assert {row.text: row.is_real_text for row in iter_verified_samples()} == {
        "Thanks": True,
        "Cheers": False,
        "Ta": True,
    }


def test_errors_name_the_spreadsheet_row_after_a_cell_with_line_breaks():
    with pytest.raises(InputError, match="row 3: Column 'label'"):
        import_content('hypothesis,text,label\nis kind,"Dear all,\n\nthanks",1\nis kind,Go,maybe\n')


def test_uploads_pass_on_the_read_options(client_as, run_jobs):
    content = "hypothesis,text,label\nis kind,Да,1\n".encode("koi8-r")
    body = {"file": SimpleUploadedFile("pool.csv", content), "encoding": "koi8-r"}
    client_as("curator").post("/pool/exchange/", body)
    assert run_jobs()[0].result["first_rows"][0]["text"] == "Да"
