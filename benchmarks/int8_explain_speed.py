"""Times `explain` with the int8 back end against plain float32 transformers.

Usage: python benchmarks/int8_explain_speed.py [--cpu-time]

On a busy machine, use --cpu-time with OMP_NUM_THREADS=1.
"""

import sys
import time

from inference.explain.engine import explain_statements
from inference.explain.models import ExplanationModels
from inference.explain.results import Options, Statement
from inference.runtime import get_base_models, unload_models

STATEMENTS = [
    "He watered the roses with petrol.",
    "The moon is smaller than a coin.",
    "She brushed her teeth with a hammer.",
    "Penguins fly south for the winter.",
    "I boiled the eggs in the freezer.",
    "The dentist repaired my roof.",
    "We sailed our boat across the desert.",
    "He wore sunglasses because it was dark.",
    "My cat reads the newspaper every day.",
    "They stored the ice cream in the oven.",
]


def measure_seconds_per_statement(statement_count: int, *, plain: bool) -> float:
    unload_models()
    models = ExplanationModels.load_models(get_base_models(), plain=plain)
    clock = time.process_time if "--cpu-time" in sys.argv else time.perf_counter
    start = clock()
    explain_statements([Statement(text) for text in STATEMENTS[:statement_count]], Options(), models)
    return (clock() - start) / statement_count


def main() -> None:
    # In float32 a statement takes minutes, so only one is timed.
    for statement_count, plain in ((1, False), (len(STATEMENTS), False), (1, True)):
        seconds = measure_seconds_per_statement(statement_count, plain=plain)
        backend = "float32" if plain else "int8"
        print(f"{backend}, batch size {statement_count}: {seconds:.1f} s per statement", flush=True)


if __name__ == "__main__":
    main()
