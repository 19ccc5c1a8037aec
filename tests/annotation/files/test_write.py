import csv
import io
from itertools import count, islice

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from annotation.files import iter_csv_chunks, read_table, write_rows
from inference.errors import InputError


def test_no_cell_can_run_as_a_formula():
    rows = [("=1+1", -2.5), ("@SUM(A1)", "-3"), ("\t+cmd", None)]
    text = b"".join(iter_csv_chunks(["=a", "b"], rows)).decode("utf-8-sig")
    assert list(csv.reader(io.StringIO(text))) == [
        ["'=a", "b"],
        ["'=1+1", "-2.5"],
        ["'@SUM(A1)", "-3"],
        ["'\t+cmd", ""],
    ]


@settings(derandomize=True, max_examples=150, deadline=None, database=None)
@given(
    st.lists(st.text("aé1 ,;\t\"\n'=-\\", min_size=1).map(str.strip).filter(bool), min_size=1, max_size=6),
    st.sampled_from(",\t"),
)
def test_written_csv_reads_back_unchanged(texts, separator):
    data = b"".join(iter_csv_chunks(["id", "text"], enumerate(texts), separator))
    assert read_table(data, "a.csv").get_column("text") == texts


def test_rows_are_streamed():
    infinite_rows = ((n,) for n in count())
    assert b"".join(islice(iter_csv_chunks(["n"], infinite_rows), 2)).splitlines()[1:3] == [b"0", b"1"]


def test_a_failed_write_keeps_the_earlier_file(tmp_path):
    def iter_failing_rows():
        yield ("new",)
        raise InputError("stopped")

    path = tmp_path / "out.jsonl"
    write_rows(path, ["text"], [("old",)])
    with pytest.raises(InputError):
        write_rows(path, ["text"], iter_failing_rows())
    assert read_table(path).get_column("text") == ["old"]
    assert list(tmp_path.iterdir()) == [path]


def test_a_path_that_cannot_be_written_is_named(tmp_path):
    with pytest.raises(InputError, match=r"out\.csv cannot be written"):
        write_rows(tmp_path / "missing" / "out.csv", ["text"], [])


def test_signed_numbers_are_not_escaped():
    numbers = ["-1,50", "-1.234,5", "+1,234.5", "-5%", "-3,5 €", "-$4", "-.5", "-1e-05", "-1 234,5"]
    formulas = ["-1+1", "-1,50+A1", "+49 30 1234", "-", "-e"]
    text = b"".join(iter_csv_chunks(["value"], zip(numbers + formulas))).decode("utf-8-sig")
    assert [row[0] for row in csv.reader(io.StringIO(text))][1:] == numbers + [
        f"'{cell}" for cell in formulas
    ]
