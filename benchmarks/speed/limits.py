"""Times how fast the reader rejects a file that just exceeds each limit."""

import gzip
import os
import tempfile
from functools import partial
from pathlib import Path

from annotation.files import limits, read_table
from benchmarks.speed.measurement import BenchmarkOptions, measure_in_subprocess, print_result
from inference.errors import InputError


def run_part(options: BenchmarkOptions) -> None:
    contents = {
        "rows": b"id,text\n" + b"1,a\n" * (limits.MAX_ROWS + 1),
        "columns": (b"text" + b",a" * limits.MAX_COLUMNS + b"\n") * 3,
        "text length": b"id,text\n1," + b"a" * (limits.MAX_TEXT_CHARACTERS + 1),
        "expansion": gzip.compress(b"a" * 10**6) * (limits.MAX_EXPANDED_BYTES // 10**6 + 1),
        "file size": b"",
    }
    with tempfile.TemporaryDirectory() as directory:
        for limit, content in contents.items():
            if options.label_pattern.search(label := f"refuse for {limit}"):
                (file := Path(directory) / "large.csv").write_bytes(content)
                os.truncate(file, len(content) or limits.MAX_FILE_BYTES + 1)
                print_result(label, *measure_in_subprocess(partial(_assert_rejected, file)))


def _assert_rejected(file: Path) -> None:
    try:
        read_table(file)
    except InputError as error:
        assert "limit" in str(error), error
    else:
        raise AssertionError(f"{file} was read although it exceeds a limit.")
