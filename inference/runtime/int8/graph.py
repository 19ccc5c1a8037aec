"""Builds an ONNX graph, with its weights in an external data file."""

from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
import onnx
from numpy.typing import NDArray
from onnx import helper, numpy_helper
from scipy.linalg import hadamard

from inference.runtime.arrays import to_floats

CONTRIB_DOMAIN = "com.microsoft"
ROTATION_SIZE = 64
PAGE_BYTES = 4096

type Array = NDArray[Any]


def quantize_weight(weight: Array) -> tuple[NDArray[np.int8], Array]:
    """Return int8 values and a scale per row, such that no adjacent pair sums to more than 128.

    CPUs without VNNI add adjacent products in 16 bits, and 255 × 128 is the largest sum that fits.
    """
    pair_sums = weight[:, 0::2] + weight[:, 1::2]
    max_magnitude = np.maximum(np.abs(weight).max(axis=1), np.abs(pair_sums).max(axis=1))
    scale = np.maximum(max_magnitude, 1e-12) / 127
    return np.rint(weight / scale[:, None]).astype(np.int8), scale


class Graph:
    """Each `add_*` method appends nodes and returns the names of their outputs."""

    def __init__(self, weights_file: BinaryIO) -> None:
        self._weights_file = weights_file
        self._nodes: list[Any] = []
        self._constants: list[Any] = []
        self._inputs: list[Any] = []

    def add_input(self, name: str, dtype: type, rank: int) -> str:
        self._inputs.append(_create_value_info(name, dtype, rank))
        return name

    def add_constant(self, value: Array) -> str:
        name = f"constant{len(self._constants)}"
        if value.nbytes < PAGE_BYTES:
            self._constants.append(numpy_helper.from_array(value, name))
            return name
        tensor = onnx.TensorProto(
            name=name,
            dims=value.shape,
            data_type=helper.np_dtype_to_tensor_dtype(value.dtype),
            data_location=onnx.TensorProto.EXTERNAL,
        )
        self._weights_file.write(bytes(-self._weights_file.tell() % PAGE_BYTES))
        external_data = {
            "location": Path(self._weights_file.name).name,
            "offset": self._weights_file.tell(),
            "length": value.nbytes,
        }
        for key, entry in external_data.items():
            tensor.external_data.add(key=key, value=str(entry))
        self._weights_file.write(np.ascontiguousarray(value).data)
        self._constants.append(tensor)
        return name

    def add_node(self, operator: str, inputs: list[Any], outputs: list[str], **attributes: Any) -> list[str]:
        """Add a node. An input is a value name, or an array or list to store as a constant.

        An empty string in `outputs` is replaced by a generated name.
        """
        names = [
            value if isinstance(value, str) else self.add_constant(np.asarray(value)) for value in inputs
        ]
        outputs = [name or f"{operator}{len(self._nodes)}.{index}" for index, name in enumerate(outputs)]
        self._nodes.append(helper.make_node(operator, names, outputs, **attributes))
        return outputs

    def add_op(self, operator: str, *inputs: Any, **attributes: Any) -> str:
        return self.add_node(operator, list(inputs), [""], **attributes)[0]

    def add_embedding(self, embedding: Any, indices: str) -> str:
        table = np.asarray(embedding.weight.detach().half())
        return self.add_op("Cast", self.add_op("Gather", table, indices), to=onnx.TensorProto.FLOAT)

    def add_linear(self, states: str, *layers: Any) -> str:
        """Apply the concatenation of torch linear `layers` in int8 to `states` (batch, tokens, features).

        A few outlier features would leave the others no precision. A Hadamard rotation of both the input
        and the weights spreads them over all features and preserves the product. Each token has its own
        scale, so its result does not depend on the rest of its batch.
        """
        weight = np.concatenate([to_floats(layer.weight) for layer in layers])
        size = int(np.gcd(weight.shape[1], ROTATION_SIZE))
        rotation = (hadamard(size) / np.sqrt(size)).astype(np.float32)
        quantized_weight, scale = quantize_weight((weight.reshape(-1, size) @ rotation).reshape(weight.shape))

        states = self.add_op("MatMul", self.add_op("Reshape", states, [0, 0, -1, size]), rotation)
        states = self.add_op("Reshape", states, [0, 0, -1])
        max_magnitude = self.add_op(
            "Add", self.add_op("ReduceMax", self.add_op("Abs", states), [-1]), np.float32(1e-12)
        )
        input_scale, zero_point = np.float32(1 / 127), np.uint8(128)
        states = self.add_op(
            "QuantizeLinear", self.add_op("Div", states, max_magnitude), input_scale, zero_point
        )
        states = self.add_op(
            "MatMulIntegerToFloat",
            states,
            quantized_weight.T,
            input_scale,
            scale,
            zero_point,
            domain=CONTRIB_DOMAIN,
        )
        states = self.add_op("Mul", states, max_magnitude)
        if layers[0].bias is None:
            return states
        return self.add_op("Add", states, np.concatenate([to_floats(layer.bias) for layer in layers]))

    def save(self, path: Path, result: str, other_outputs: list[str]) -> None:
        self.add_node("Identity", [result], ["result"])
        outputs = [_create_value_info(name, np.float32, None) for name in ["result", *other_outputs]]
        graph = helper.make_graph(self._nodes, path.stem, self._inputs, outputs, self._constants)
        opsets = [helper.make_opsetid("", 20), helper.make_opsetid(CONTRIB_DOMAIN, 1)]
        path.write_bytes(helper.make_model(graph, ir_version=10, opset_imports=opsets).SerializeToString())


def _create_value_info(name: str, dtype: type, rank: int | None) -> Any:
    shape = None if rank is None else [None] * rank
    return helper.make_tensor_value_info(name, helper.np_dtype_to_tensor_dtype(np.dtype(dtype)), shape)
