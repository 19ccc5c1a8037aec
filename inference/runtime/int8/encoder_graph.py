"""Builds the graphs of a DeBERTa-v3 classifier and a BERT encoder, whose layers differ only in attention."""

from typing import Any

import numpy as np
from onnx import TensorProto

from inference.runtime.arrays import to_floats
from inference.runtime.int8.graph import CONTRIB_DOMAIN, Graph
from inference.runtime.torch_backend.deberta import compute_offset_tables
from inference.runtime.verifier_backends import MAX_PAIR_TOKENS


def build_bert(graph: Graph, torch_model: Any) -> tuple[str, list[str]]:
    """Add the encoder to `graph`. Return the name of its last hidden states, and no other outputs."""
    tokens, mask = _add_inputs(graph)
    length, embeddings = graph.add_op("Shape", tokens, start=1), torch_model.embeddings
    position_embeddings = to_floats(embeddings.position_embeddings.weight) + to_floats(
        embeddings.token_type_embeddings.weight[0]
    )
    states = graph.add_op(
        "Add",
        graph.add_embedding(embeddings.word_embeddings, tokens),
        graph.add_op("Slice", position_embeddings, [0], length),
    )
    states = _apply_layer_norm(graph, states, embeddings.LayerNorm)
    for layer in torch_model.encoder.layer:
        attention = layer.attention.self
        projections = graph.add_linear(states, attention.query, attention.key, attention.value)
        queries, keys, values = _split_heads(graph, projections, attention.num_attention_heads)
        scores = graph.add_op("FusedMatMul", queries, keys, transB=1, domain=CONTRIB_DOMAIN)
        states = _finish_layer(
            graph, layer, states, _apply_attention(graph, scores, attention.attention_head_size, mask, values)
        )
    return states, []


def build_deberta(graph: Graph, torch_model: Any) -> tuple[str, list[str]]:
    """Add the classifier to `graph`. Return the name of its logits, and no other outputs.

    It classifies each token whose index is in the input `rows`, so that a sequence can hold many claims.
    """
    tokens, mask = _add_inputs(graph)
    embeddings, encoder = torch_model.deberta.embeddings, torch_model.deberta.encoder
    rows = graph.add_input("rows", np.int64, 1)
    position_index = _RelativePositionIndex(graph, tokens, torch_model.config.num_attention_heads)
    states = _apply_layer_norm(
        graph, graph.add_embedding(embeddings.word_embeddings, tokens), embeddings.LayerNorm
    )
    for layer in encoder.layer:
        attention = layer.attention.self
        projections = graph.add_linear(states, attention.query_proj, attention.key_proj, attention.value_proj)
        queries, keys, values = _split_heads(graph, projections, attention.num_attention_heads)
        position_keys, position_queries = map(to_floats, compute_offset_tables(encoder, attention))
        content_to_position = position_index.score_offsets(queries, position_keys)
        position_to_content = position_index.score_offsets(keys, position_queries)
        scores = graph.add_op(
            "Sum",
            graph.add_op("FusedMatMul", queries, keys, transB=1, domain=CONTRIB_DOMAIN),
            content_to_position,
            graph.add_op("Transpose", position_to_content, perm=[0, 1, 3, 2]),
        )
        context = _apply_attention(graph, scores, 3 * attention.attention_head_size, mask, values)
        if layer is encoder.layer[-1]:
            states, context = (graph.add_op("Gather", part, rows, axis=1) for part in (states, context))
        states = _finish_layer(graph, layer, states, context)

    def apply_dense(states: str, layer: Any) -> str:
        return graph.add_op("Gemm", states, to_floats(layer.weight), to_floats(layer.bias), transB=1)

    pooled = graph.add_op(
        "Gelu", apply_dense(graph.add_op("Flatten", states, axis=2), torch_model.pooler.dense)
    )
    return apply_dense(pooled, torch_model.classifier), []


def _add_inputs(graph: Graph) -> tuple[str, str]:
    return graph.add_input("tokens", np.int64, 2), graph.add_input("mask", np.float32, 4)


def _apply_layer_norm(graph: Graph, states: str, norm: Any) -> str:
    return graph.add_op(
        "LayerNormalization", states, to_floats(norm.weight), to_floats(norm.bias), epsilon=norm.eps
    )


def _split_heads(graph: Graph, projections: str, head_count: int) -> list[str]:
    states = graph.add_op(
        "Transpose", graph.add_op("Reshape", projections, [0, 0, 3 * head_count, -1]), perm=[0, 2, 1, 3]
    )
    return graph.add_node("Split", [states], [""] * 3, axis=1, num_outputs=3)


def _apply_attention(graph: Graph, scores: str, variance: int, mask: str, values: str) -> str:
    weights = graph.add_op(
        "Softmax", graph.add_op("Add", graph.add_op("Mul", scores, np.float32(variance**-0.5)), mask)
    )
    context = graph.add_op("Transpose", graph.add_op("MatMul", weights, values), perm=[0, 2, 1, 3])
    return graph.add_op("Reshape", context, [0, 0, -1])


def _finish_layer(graph: Graph, layer: Any, states: str, context: str) -> str:
    attention_output, feedforward_output = layer.attention.output, layer.output
    states = _apply_layer_norm(
        graph,
        graph.add_op("Add", states, graph.add_linear(context, attention_output.dense)),
        attention_output.LayerNorm,
    )
    activations = graph.add_op("Gelu", graph.add_linear(states, layer.intermediate.dense))
    return _apply_layer_norm(
        graph,
        graph.add_op("Add", states, graph.add_linear(activations, feedforward_output.dense)),
        feedforward_output.LayerNorm,
    )


class _RelativePositionIndex:
    """Indexes the relative position embeddings by the offset between each pair of tokens."""

    def __init__(self, graph: Graph, tokens: str, head_count: int) -> None:
        self._graph = graph
        positions = graph.add_input("positions", np.int64, 1)
        max_position = graph.add_op("ReduceMax", positions)
        self._start = graph.add_op("Sub", [MAX_PAIR_TOKENS - 1], max_position)
        self._end = graph.add_op("Add", [MAX_PAIR_TOKENS], max_position)
        offsets = graph.add_op(
            "Sub", graph.add_op("Add", positions, max_position), graph.add_op("Unsqueeze", positions, [1])
        )
        shape = graph.add_op("Concat", graph.add_op("Shape", tokens, end=1), [head_count, 1, 1], axis=0)
        self._columns = graph.add_op("Expand", graph.add_op("Cast", offsets, to=TensorProto.INT32), shape)

    def score_offsets(self, states: str, offsets: Any) -> str:
        """Return at (i, j) the dot product of token i and the embedding of the offset from i to j."""
        used_offsets = self._graph.add_op("Slice", offsets, self._start, self._end, [2])
        return self._graph.add_op(
            "GatherElements", self._graph.add_op("MatMul", states, used_offsets), self._columns, axis=3
        )
