"""Times every feature through each of its interfaces, at two sizes that differ by a factor of ten.

The first run fills the databases, using the configured models, and later runs reuse them.
"""

import argparse
import os
import re
import sys
from functools import partial
from importlib import import_module
from pathlib import Path

from benchmarks.speed.measurement import BenchmarkOptions, measure_in_subprocess
from differentia.stack.session import open_database
from inference.paths import get_cache_directory

PARTS = ("start", "pages", "actions", "exports", "imports", "reader", "limits", "labelling", "models")
PARTS_WITHOUT_DATABASE = {"reader", "limits"}


def main() -> None:
    parser = argparse.ArgumentParser("python -m benchmarks.speed", description=__doc__)
    parser.add_argument("parts", nargs="*", default=PARTS, help=f"Any of {', '.join(PARTS)}.")
    parser.add_argument("--only", default="", help="A regex for the cases, such as 'votes.*REST.*large'.")
    parser.add_argument("--rows", type=int, default=100_000, help="The rows of a large import.")
    parser.add_argument(
        "--folder",
        dest="directory",
        type=Path,
        default=get_cache_directory() / "speed",
        help="Keeps the databases.",
    )
    arguments = parser.parse_args()
    if unknown_parts := set(arguments.parts) - set(PARTS):
        parser.error(f"There is no part {unknown_parts.pop()!r}.")
    # The benchmark drops databases and writes files, so it must never reach a real install.
    if arguments.directory.exists() and not (arguments.directory / "speed-benchmark").exists():
        parser.error(
            f"{arguments.directory} was not made by this benchmark. Pass a new directory as --folder."
        )
    arguments.directory.mkdir(parents=True, exist_ok=True)
    (arguments.directory / "speed-benchmark").touch()
    for name in ("DATABASE_URL", "DIFFERENTIA_PUBLIC_URL", "DIFFERENTIA_S3_BUCKET"):
        os.environ.pop(name, None)
    # No worker runs, so the process that starts a job also executes it.
    os.environ.update(DIFFERENTIA_DATA_DIR=str(arguments.directory), CELERY_BROKER_URL="memory://localhost")
    with open_database():
        from benchmarks.speed.databases import VOTE_COUNTS, restore_database

        # Each step runs in a subprocess, so that its memory is not attributed to later steps.
        for name in VOTE_COUNTS if set(arguments.parts) - PARTS_WITHOUT_DATABASE else ():
            measure_in_subprocess(partial(restore_database, name))
        options = BenchmarkOptions(re.compile(arguments.only), arguments.rows)
        for part in arguments.parts:
            print(f"\n{part}", flush=True)
            measure_in_subprocess(partial(_run_part, part, options))


def _run_part(part: str, options: BenchmarkOptions) -> None:
    import_module(f"benchmarks.speed.{part}").run_part(options)
    sys.stdout.flush()


main()
