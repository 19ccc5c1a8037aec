"""Compares the file reader with pandas, in CPU seconds from a file to lists of strings."""

import random
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import pandas

from annotation.files import read_table
from benchmarks.speed.measurement import SIZES, BenchmarkOptions

FORMATS: dict[str, tuple[Callable[[Any, Path], object], Callable[[Path], Any]]] = {
    "csv": (
        lambda frame, path: frame.to_csv(path, index=False),
        lambda path: pandas.read_csv(path, dtype=str, keep_default_na=False),
    ),
    "jsonl": (
        lambda frame, path: frame.to_json(path, orient="records", lines=True),
        lambda path: pandas.read_json(path, lines=True, dtype=str),
    ),
    "parquet": (lambda frame, path: frame.to_parquet(path), pandas.read_parquet),
    "xlsx": (
        lambda frame, path: frame.to_excel(path, index=False),
        lambda path: pandas.read_excel(path, dtype=str, engine="openpyxl"),
    ),
}
MAX_WORKBOOK_ROWS = 100_000  # Writing a larger one takes minutes.


def build_frame(row_count: int) -> Any:
    rng = random.Random(0)
    words = ["the", "parcel", "café", "was", "late,", "again", "refund", "please", "app", "crashed"] * 10
    words.append('"broken"')
    texts = [" ".join(rng.choices(words, k=14)) for _ in range(row_count)]
    return pandas.DataFrame(
        {"id": list(map(str, range(row_count))), "label": rng.choices("abc", k=row_count), "text": texts}
    )


def run_part(options: BenchmarkOptions) -> None:
    print("format        rows   reader   pandas  (CPU seconds)")
    for size, row_count in zip(SIZES, (100_000, 1_000_000), strict=True):
        frame = build_frame(row_count)
        for extension, (write, read) in FORMATS.items():
            if (extension == "xlsx" and row_count > MAX_WORKBOOK_ROWS) or not options.label_pattern.search(
                f"{extension}, {size}"
            ):
                continue
            with tempfile.TemporaryDirectory() as directory:
                write(frame, path := Path(directory) / f"sample.{extension}")
                start = time.process_time()
                actual = read_table(path).cells
                middle = time.process_time()
                expected = [column.tolist() for _, column in read(path).items()]
                end = time.process_time()
            assert actual == expected
            print(f"{extension:8} {row_count:>9,} {middle - start:8.2f} {end - middle:8.2f}", flush=True)
