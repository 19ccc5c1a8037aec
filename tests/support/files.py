"""One small table in every supported file format, and functions that build such files."""

import csv
import gzip
import io
import json
import zipfile

import openpyxl
import pyarrow
import pyarrow.parquet

ROWS = [
    ("spam", "Win a café voucher, call now"),
    ("ham", 'She said "no"; then she left'),
    ("ham", "NA"),
    ("spam", "007"),
    ("ham", "First line\nsecond line"),
    ("ham", "null"),
]
RECORDS = [{"label": label, "text": text} for label, text in ROWS]


def format_delimited(rows, **dialect):
    buffer = io.StringIO()
    csv.writer(buffer, **{"lineterminator": "\n", **dialect}).writerows(rows)
    return buffer.getvalue()


def build_workbook(**sheets):
    book = openpyxl.Workbook()
    for title, rows in sheets.items():
        sheet = book.create_sheet(title)
        for row in rows:
            sheet.append(row)
    buffer = io.BytesIO()
    book.save(buffer)
    return buffer.getvalue()


def build_parquet(records):
    buffer = io.BytesIO()
    pyarrow.parquet.write_table(pyarrow.Table.from_pylist(records), buffer)
    return buffer.getvalue()


def build_archive(members):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as file:
        for name, content in members.items():
            file.writestr(name, content)
    return buffer.getvalue()


TABLE = [("label", "text"), *ROWS]
CLEAN_CSV = format_delimited(TABLE)
SAVED_FILES = {
    "clean.csv": CLEAN_CSV.encode(),
    "semicolons.csv": format_delimited(TABLE, delimiter=";").encode(),
    "tabs.csv": format_delimited(TABLE, delimiter="\t").encode(),
    "excel-unicode.txt": format_delimited(TABLE, delimiter="\t").encode("utf-16"),
    "all-quoted.csv": format_delimited(TABLE, quoting=csv.QUOTE_ALL).encode(),
    "hint.csv": ("sep=;\n" + format_delimited(TABLE, delimiter=";")).encode(),
    "bom.csv": CLEAN_CSV.encode("utf-8-sig"),
    "cp1252.csv": CLEAN_CSV.encode("cp1252"),
    "utf-16-be.csv": ("\ufeff\n" + CLEAN_CSV).encode("utf-16-be"),
    "utf-16-blank-first.csv": ("\n" + CLEAN_CSV).encode("utf-16"),
    "crlf.csv": CLEAN_CSV.replace("\n", "\r\n").encode(),
    "blank-rows.csv": ("\n" + format_delimited([TABLE[0], (), *ROWS[:2], ("", ""), *ROWS[2:], ()])).encode(),
    "title.csv": ("Messages, March\n\n" + CLEAN_CSV).encode(),
    "padded-title.csv": ("Messages,\n" + CLEAN_CSV).encode(),
    "header-case.csv": format_delimited([(" Label", "TEXT "), *ROWS]).encode(),
    "joined.csv": format_delimited([*TABLE[:3], TABLE[0], *TABLE[3:]]).encode(),
    "joined-in-capitals.csv": format_delimited([*TABLE[:3], ("LABEL", "Text"), *TABLE[3:]]).encode(),
    "packed.csv.gz": gzip.compress(CLEAN_CSV.encode(), mtime=0),
    "packed.zip": build_archive(
        {"export/data.csv": CLEAN_CSV, "__MACOSX/export/._data.csv": "x", "readme.html": ""}
    ),
    "utf-16-without-bom.csv": CLEAN_CSV.encode("utf-16-le"),
    "array.json": json.dumps(RECORDS, indent=2).encode(),
    "wrapped.json": json.dumps({"version": 1, "data": RECORDS}).encode(),
    "columns.json": json.dumps({key: [row[key] for row in RECORDS] for key in RECORDS[0]}).encode(),
    "lines.jsonl": "\n\n".join(map(json.dumps, RECORDS)).encode(),
    "no-ending": "\n".join(map(json.dumps, RECORDS)).encode(),
    "book.xlsx": build_workbook(Notes=[["Read me first"]], Data=[["Messages"], [], *TABLE]),
    "table.parquet": build_parquet(RECORDS),
}
