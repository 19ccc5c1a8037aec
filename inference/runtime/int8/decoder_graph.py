"""Builds the graph of a Llama-style decoder that takes the nodes of a prefix cache."""

from typing import Any

import numpy as np

from inference.runtime.arrays import to_floats
from inference.runtime.int8.graph import CONTRIB_DOMAIN, Graph

MAX_POSITIONS = 32768


def build_decoder(graph: Graph, torch_model: Any) -> tuple[str, list[str]]:
    """Add the decoder to `graph`. Return the names of the logits and of the updated key-value cache."""
    config, base_model = torch_model.config, torch_model.model
    head_count, kv_head_count = config.num_attention_heads, config.num_key_value_heads
    head_dim = base_model.layers[0].self_attn.head_dim
    tokens, positions = graph.add_input("tokens", np.int64, 2), graph.add_input("positions", np.int64, 2)
    mask, rows = graph.add_input("mask", np.float32, 4), graph.add_input("rows", np.int64, 1)
    lengths = [graph.add_input("last", np.int32, 1), graph.add_input("total", np.int32, 0)]
    angles = np.outer(
        np.arange(min(config.max_position_embeddings, MAX_POSITIONS)),
        to_floats(base_model.rotary_emb.inv_freq),
    )
    rope_tables = [graph.add_constant(function(angles).astype(np.float32)) for function in (np.cos, np.sin)]

    def apply_rms_norm(states: str, norm: Any) -> str:
        return graph.add_op(
            "SimplifiedLayerNormalization", states, to_floats(norm.weight), epsilon=config.rms_norm_eps
        )

    states, cache_outputs = graph.add_embedding(base_model.embed_tokens, tokens), []
    for layer_index, layer in enumerate(base_model.layers):
        attention, mlp = layer.self_attn, layer.mlp
        projections = graph.add_linear(
            apply_rms_norm(states, layer.input_layernorm),
            attention.q_proj,
            attention.k_proj,
            attention.v_proj,
        )
        sizes = [head_count * head_dim, kv_head_count * head_dim, kv_head_count * head_dim]
        queries, keys, values = graph.add_node("Split", [projections, sizes], [""] * 3, axis=-1)
        # Every fourth layer of SmolLM3 has no position encoding.
        if getattr(attention, "use_rope", True):
            queries, keys = (
                graph.add_op("RotaryEmbedding", part, positions, *rope_tables, domain=CONTRIB_DOMAIN)
                for part in (queries, keys)
            )
        past = [graph.add_input(f"{part}{layer_index}", np.float32, 4) for part in ("keys", "values")]
        context, *present = graph.add_node(
            "GroupQueryAttention",
            [queries, keys, values, *past, *lengths, "", "", "", mask],
            ["", *(f"new_{name}" for name in past)],
            num_heads=head_count,
            kv_num_heads=kv_head_count,
            domain=CONTRIB_DOMAIN,
        )
        cache_outputs += present
        if layer is base_model.layers[-1]:
            # From here on, only the tokens whose logits are requested are computed.
            states, context = (graph.add_op("Gather", part, rows, axis=1) for part in (states, context))
        states = graph.add_op("Add", states, graph.add_linear(context, attention.o_proj))
        projections = graph.add_linear(
            apply_rms_norm(states, layer.post_attention_layernorm), mlp.gate_proj, mlp.up_proj
        )
        gate, up = graph.add_node("Split", [projections], [""] * 2, axis=-1, num_outputs=2)
        activations = graph.add_op(
            "Mul", graph.add_op("QuickGelu", gate, alpha=1.0, domain=CONTRIB_DOMAIN), up
        )
        states = graph.add_op("Add", states, graph.add_linear(activations, mlp.down_proj))
    return graph.add_linear(apply_rms_norm(states, base_model.norm), torch_model.lm_head), cache_outputs
