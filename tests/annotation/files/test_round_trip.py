"""Whatever csv.writer, pandas or openpyxl writes reads back unchanged."""

import csv
import io

import pandas
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from annotation.files import read_table
from support.files import build_workbook, format_delimited

COLUMNS = ["id", "text", "label"]
# Fragments that look like rows, quotes and formulas, which could mislead the reader's heuristics.
FRAGMENTS = [
    *"a1 ,;|\t\"'\n\\-@é語",
    "word ",
    "\n7,late,ham",
    "\n7\tlate\tham",
    "\n7;late;ham",
    '""',
    ', "',
    "NA",
    "'=",
]
cells = st.lists(st.sampled_from(FRAGMENTS), max_size=8).map("".join).map(str.strip)
tables = st.lists(st.tuples(cells, cells), min_size=1, max_size=12).map(
    lambda rows: [(str(number), *row) for number, row in enumerate(rows)]
)


def write_frame(rows, method, **options):
    buffer = io.BytesIO()
    getattr(pandas.DataFrame(rows, columns=COLUMNS), method)(buffer, **options)
    return buffer.getvalue()


WRITERS = {
    "comma.csv": lambda rows: format_delimited([COLUMNS, *rows], lineterminator="\r\n").encode(),
    "semicolon.csv": lambda rows: format_delimited([COLUMNS, *rows], delimiter=";").encode(),
    "tab.tsv": lambda rows: format_delimited([COLUMNS, *rows], delimiter="\t").encode(),
    "quoted.csv": lambda rows: format_delimited([COLUMNS, *rows], quoting=csv.QUOTE_ALL).encode(),
    "pandas.csv": lambda rows: write_frame(rows, "to_csv", index=False),
    "pandas.jsonl": lambda rows: write_frame(rows, "to_json", orient="records", lines=True),
    "pandas.json": lambda rows: write_frame(rows, "to_json"),
    "pandas.parquet": lambda rows: write_frame(rows, "to_parquet"),
    "openpyxl.xlsx": lambda rows: build_workbook(Data=[COLUMNS, *rows]),
}


@pytest.mark.parametrize("name", WRITERS)
@settings(derandomize=True, max_examples=60, deadline=None, database=None)
@given(rows=tables)
def test_written_table_reads_back_unchanged(name, rows):
    table = read_table(WRITERS[name](rows), name)
    assert (table.columns, list(table.iter_rows())) == (COLUMNS, rows)


@pytest.mark.parametrize("name", ["text", "utterance"])
def test_index_column_of_pandas_is_not_a_sign_of_data(name):
    content = pandas.DataFrame({name: ["It came late", "It never came"]}).to_csv()
    assert read_table(content.encode(), "a.csv").get_column(name) == ["It came late", "It never came"]


@settings(derandomize=True, max_examples=100, deadline=None, database=None)
@given(st.lists(cells.filter(bool), min_size=1, max_size=8))
def test_single_column_reads_back_unchanged(texts):
    assert read_table(format_delimited(zip(["text", *texts])).encode(), "a.csv").cells == [texts]
