"""Runs the int8 graphs in ONNX Runtime."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import numpy as np
import onnxruntime
from joblib import cpu_count
from numpy.typing import NDArray

from inference.runtime.arrays import Floats
from inference.runtime.artifacts import get_or_build_artifact
from inference.runtime.encoders import Batch, Pooling, apply_pooling
from inference.runtime.int8.prefix_cache import DecoderInput
from inference.runtime.int8.support import GRAPH_NAMES
from inference.runtime.sequence_packing import PackedSequence, get_attention_mask
from inference.settings import DeviceSettings

type SessionInputs = dict[str, NDArray[Any]]


def get_thread_count() -> int:
    """Return `OMP_NUM_THREADS`, or else the number of physical cores."""
    setting = DeviceSettings.load().omp_num_threads
    return max(1, int(setting) if setting.isdecimal() else cpu_count(only_physical_cores=True))


class Int8Encoder:
    accelerated = False
    # Small enough to stay in a core's cache.
    batch_tokens = 256

    def __init__(self, directory: Path, task: str, pooling: Pooling | None = None) -> None:
        self._session, self._pooling = _open_session(directory, task, thread_count=1), pooling

    def run_batches(self, batches: Sequence[Batch]) -> Iterator[Floats]:
        for output, batch in zip(
            self._run_concurrently(map(self._build_inputs, batches)), batches, strict=True
        ):
            yield apply_pooling(output, batch.attention_mask, self._pooling) if self._pooling else output

    def _build_inputs(self, batch: Batch) -> SessionInputs:
        return {"tokens": batch.tokens, "mask": _to_additive_mask(batch.attention_mask)[:, None, None]}

    def _run_concurrently(self, all_inputs: Iterable[SessionInputs]) -> Iterator[Floats]:
        # One batch per core uses the cores better than intra-operator parallelism on small tensors.
        executor = ThreadPoolExecutor(get_thread_count())
        try:
            yield from executor.map(lambda inputs: self._session.run(None, inputs)[0], all_inputs)
        finally:
            executor.shutdown(cancel_futures=True)


class Int8Classifier(Int8Encoder):
    def run_packs(self, packs: Sequence[PackedSequence]) -> Iterator[Floats]:
        return self._run_concurrently(
            {
                "tokens": pack.tokens[None],
                "mask": _to_additive_mask(get_attention_mask(pack.segments, pack.positions))[None, None],
                "positions": pack.positions,
                "rows": pack.claim_starts,
            }
            for pack in packs
        )

    def _build_inputs(self, batch: Batch) -> SessionInputs:
        positions = np.arange(batch.tokens.shape[1], dtype=np.int64)
        return super()._build_inputs(batch) | {"positions": positions, "rows": positions[:1]}


class Int8Decoder:
    # Attention runs over all slots, so a larger prefix cache costs more than it saves.
    capacity = 1536

    def __init__(self, directory: Path, config: Mapping[str, Any]) -> None:
        self._session = _open_session(directory, "causal", get_thread_count())
        head_count = config["num_attention_heads"]
        self._kv_head_count = config.get("num_key_value_heads") or head_count
        self._head_dim = config.get("head_dim") or config["hidden_size"] // head_count
        self._cache_names = [
            f"{kind}{layer}" for layer in range(config["num_hidden_layers"]) for kind in ("keys", "values")
        ]

    def allocate_cache(self, capacity: int) -> list[Floats]:
        return [
            np.zeros((1, self._kv_head_count, capacity, self._head_dim), np.float32)
            for _ in self._cache_names
        ]

    def run_forward(self, inputs: DecoderInput, cache: list[Floats]) -> Floats:
        slot_count = inputs.attention_mask.shape[1]
        arrays = {
            "tokens": inputs.tokens[None],
            "positions": inputs.positions[None],
            "mask": _to_additive_mask(inputs.attention_mask)[None, None],
            "rows": np.array(inputs.logit_rows or [0], np.int64),
            "last": np.array([slot_count - 1], np.int32),
            "total": np.array(slot_count, np.int32),
        }
        binding = self._session.io_binding()
        for name, value in arrays.items():
            binding.bind_cpu_input(name, value)
        binding.bind_output("result")
        # With the same memory as input and output, the cache is extended in place.
        for name, array in zip(self._cache_names, cache, strict=True):
            buffer = ("cpu", 0, np.float32, array.shape, array.ctypes.data)
            binding.bind_input(name, *buffer)
            binding.bind_output(f"new_{name}", *buffer)
        self._session.run_with_iobinding(binding)
        logits: Floats = binding.get_outputs()[0].numpy()[0, : len(inputs.logit_rows)].copy()
        return logits


def _to_additive_mask(is_visible: NDArray[np.bool_]) -> Floats:
    return np.where(is_visible, np.float32(0), np.float32(-1e9))


def _open_session(directory: Path, task: str, thread_count: int) -> Any:
    path = (
        get_or_build_artifact(
            directory,
            GRAPH_NAMES[task],
            lambda output_directory: _write_graph(directory, task, output_directory),
        )
        / "model.onnx"
    )
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = thread_count
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    # Batches differ in shape, so a memory plan for each would only accumulate.
    options.enable_mem_pattern = False
    # Spin-waiting threads would take CPU time from the web server and from other workers.
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")
    return onnxruntime.InferenceSession(path, options, providers=["CPUExecutionProvider"])


def _write_graph(directory: Path, task: str, output_directory: Path) -> None:
    from inference.runtime.int8.decoder_graph import build_decoder
    from inference.runtime.int8.encoder_graph import build_bert, build_deberta
    from inference.runtime.int8.graph import Graph
    from inference.runtime.torch_backend.pretrained import load_torch_model

    build_graph = {"causal": build_decoder, "classifier": build_deberta, "encoder": build_bert}[task]
    torch_model = load_torch_model(directory, task, "auto" if task == "causal" else "float32")
    with (output_directory / "weights.bin").open("wb") as weights:
        graph = Graph(weights)
        graph.save(output_directory / "model.onnx", *build_graph(graph, torch_model))
