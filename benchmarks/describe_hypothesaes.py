"""Compares `describe` with HypotheSAEs on one mixture, with the same embedder and language model.

    python benchmarks/describe_hypothesaes.py CORPUS.jsonl PYTHON [--seed 0]

PYTHON is the interpreter of an environment with the `hypothesaes` package. Two choices favour that library:
a label counts as recovered from a selected neuron's top held-out texts, whatever its name and validation
say, and the validation asks for one token a text. Its time is scaled up from --validation-sample texts.
"""

import argparse
import json
import os
import subprocess
import tempfile
import threading
import time
from concurrent.futures import Future
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from queue import Empty, SimpleQueue
from typing import Any

import numpy as np

from annotation.files import read_table
from inference.benchmarks.mixtures import Mixture, build_mixture, get_recovered_labels, run_mixture
from inference.describe.groups import split_groups
from inference.describe.options import Options
from inference.describe.rows import select_rows
from inference.describe.scoring import Scorer
from inference.progress import ignore_progress
from inference.runtime import Chat, LanguageModel, Sampling, get_base_models

BATCH_WINDOW_SECONDS = 0.1
PENDING_REQUESTS: SimpleQueue[tuple[dict[str, Any], Future[str]]] = SimpleQueue()


class ResponsesHandler(BaseHTTPRequestHandler):
    """The part of OpenAI's /v1/responses that HypotheSAEs uses."""

    def do_POST(self) -> None:
        reply: Future[str] = Future()
        PENDING_REQUESTS.put((json.loads(self.rfile.read(int(self.headers["Content-Length"]))), reply))
        message = {"type": "message", "content": [{"type": "output_text", "text": reply.result()}]}
        self.send_response(200)
        self.send_header("Content-Type", "application/json")
        self.end_headers()
        self.wfile.write(json.dumps({"output": [message]}).encode())

    def log_message(self, *arguments: Any) -> None:
        """Log nothing."""


class ResponsesServer(ThreadingHTTPServer):
    request_queue_size = 64


def serve_batches(model: LanguageModel, worker: subprocess.Popen[bytes]) -> None:
    """Answer concurrent requests in one batch, so that they share their prefix, until `worker` exits."""
    batch = []
    while worker.poll() is None:
        try:
            batch.append(PENDING_REQUESTS.get(timeout=BATCH_WINDOW_SECONDS))
        except Empty:
            if batch:
                sampling = Sampling(max_tokens=batch[0][0]["max_output_tokens"], temperature=0)
                completions = model.generate([Chat(request["input"]) for request, _ in batch], sampling)
                for (_, reply), (completion,) in zip(batch, completions, strict=True):
                    reply.set_result(completion.text)
                batch.clear()


def run_hypothesaes(mixture: Mixture, arguments: argparse.Namespace, scorer: Scorer) -> dict[str, Any]:
    """Return the names, recall and seconds of HypotheSAEs on the split that `describe` uses."""
    a, b, _ = split_groups(mixture.group_a, mixture.group_b, seed=arguments.seed)
    discovery, held_out = select_rows(a, b, "discovery"), select_rows(a, b, "held_out")
    start_time = time.perf_counter()
    vectors, held_out_vectors = scorer.embed_texts(discovery.texts), scorer.embed_texts(held_out.texts)
    embedding_seconds = time.perf_counter() - start_time
    with (
        tempfile.TemporaryDirectory() as directory,
        ResponsesServer(("127.0.0.1", 0), ResponsesHandler) as server,
    ):
        np.savez(
            Path(directory) / "input.npz",
            texts=discovery.texts,
            labels=discovery.in_target.astype(int),
            vectors=vectors,
            held_out_texts=held_out.texts,
            held_out_labels=held_out.in_target,
            held_out_vectors=held_out_vectors,
            top=Options.top,
            selection_method=arguments.selection_method,
            validation_sample_size=arguments.validation_sample,
        )
        threading.Thread(target=server.serve_forever, daemon=True).start()
        worker = subprocess.Popen(
            [arguments.python, "-I", Path(__file__).with_name("hypothesaes_worker.py"), directory],
            env=os.environ | {"OPENAI_BASE_URL": f"http://127.0.0.1:{server.server_port}/v1"},
        )
        serve_batches(scorer.load_proposer(), worker)
        server.shutdown()
        report: dict[str, Any] = json.loads((Path(directory) / "output.json").read_bytes())
    labels = {label for texts in report.pop("examples") for label in get_recovered_labels(mixture, texts)}
    return report | {"recall": len(labels) / Options.top, "embedding_seconds": embedding_seconds}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("corpus", type=Path)
    parser.add_argument("python", type=Path)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--selection-method", default="lasso")
    parser.add_argument("--validation-sample", type=int, default=24)
    arguments = parser.parse_args()
    table = read_table(arguments.corpus, expect=["text", "labels"])
    corpus = dict(zip(table.get_texts("text"), map(frozenset, table.get_labels("labels").rows), strict=True))
    mixture = build_mixture(corpus, planted_count=Options.top, group_size=2000, seed=arguments.seed)
    scorers = [Scorer(get_base_models(), use_disk_cache=False) for _ in range(2)]
    scorers[0].load_proposer(), scorers[0].load_verifier()
    report = run_mixture(mixture, Options(seed=arguments.seed), scorers[0], ignore_progress)
    print("describe:", {name: report[name] for name in ("recall", "seconds")}, flush=True)
    print("HypotheSAEs:", run_hypothesaes(mixture, arguments, scorers[1]))


if __name__ == "__main__":
    main()
