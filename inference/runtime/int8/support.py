"""Decides which model configurations have an int8 graph."""

from collections.abc import Mapping
from typing import Any

# The artifact kind of each task's graph. Change a name when its graph changes, to invalidate cached ones.
GRAPH_NAMES = {"causal": "int8-causal", "classifier": "int8-claims", "encoder": "int8-encoder"}


def has_graph(config: Mapping[str, Any], task: str) -> bool:
    """Return whether a graph builder implements exactly the architecture in `config`."""
    if task == "causal":
        rope = config.get("rope_parameters") or config.get("rope_scaling") or {}
        return (
            config.get("model_type") in ("llama", "qwen2", "smollm3")
            and config.get("hidden_act") == "silu"
            and rope.get("rope_type", rope.get("type", "default")) in ("default", "llama3")
            and not config.get("use_sliding_window")
        )
    expected: dict[str, object] = {"hidden_act": "gelu"}
    if task == "classifier":
        expected |= {
            "model_type": "deberta-v2",
            "pooler_hidden_act": "gelu",
            "position_biased_input": False,
            "position_buckets": 256,
            "share_att_key": True,
            "type_vocab_size": 0,
        }
        is_standard = not config.get("conv_kernel_size") and len(config.get("pos_att_type") or ()) == 2
    else:
        expected["model_type"] = "bert"
        is_standard = task == "encoder" and config.get("position_embedding_type", "absolute") == "absolute"
    return is_standard and expected.items() <= config.items()
