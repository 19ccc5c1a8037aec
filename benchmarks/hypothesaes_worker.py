"""Runs HypotheSAEs for describe_hypothesaes.py, in an environment of its own (Python 3.13).

It reads input.npz from the directory that is its argument, and writes output.json there.
"""

import json
import sys
import time
from pathlib import Path

import numpy as np
from hypothesaes.annotate import annotate_texts_with_concepts
from hypothesaes.quickstart import generate_hypotheses, train_sae

# The library's README recommends this size for about 10,000 texts; its next smaller one has 64 neurons.
NEURON_COUNT, ACTIVE_NEURON_COUNT = 256, 8
EXAMPLE_COUNT = 5


def main() -> None:
    directory = Path(sys.argv[1])
    data = np.load(directory / "input.npz")
    texts, held_out_texts = data["texts"].tolist(), data["held_out_texts"].tolist()
    start_time = time.perf_counter()
    autoencoder = train_sae(
        data["vectors"], NEURON_COUNT, ACTIVE_NEURON_COUNT, val_embeddings=data["held_out_vectors"]
    )
    hypotheses = generate_hypotheses(
        texts,
        data["labels"],
        data["vectors"],
        autoencoder,
        classification=False,
        selection_method=str(data["selection_method"]),
        n_selected_neurons=int(data["top"]),
        interpreter_model="local",
        max_interpretation_tokens=24,
        n_scoring_examples=0,
    )
    search_seconds, start_time = time.perf_counter() - start_time, time.perf_counter()
    names, sample_size = hypotheses["interpretation"].tolist(), int(data["validation_sample_size"])
    if sample_size:
        annotate_texts_with_concepts(
            texts=held_out_texts[:sample_size],
            concepts=names,
            model="local",
            max_output_tokens=1,
            n_workers=30,
        )
    validation_seconds = (time.perf_counter() - start_time) * len(held_out_texts) / max(sample_size, 1)
    activations = autoencoder.get_activations(data["held_out_vectors"]) * data["held_out_labels"][:, None]
    examples = [
        [held_out_texts[row] for row in np.argsort(-activations[:, neuron])[:EXAMPLE_COUNT]]
        for neuron in hypotheses["neuron_idx"]
    ]
    report = {
        "names": names,
        "examples": examples,
        "search_seconds": search_seconds,
        "validation_seconds": validation_seconds,
    }
    (directory / "output.json").write_text(json.dumps(report), encoding="utf-8")


if __name__ == "__main__":
    main()
