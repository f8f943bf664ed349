"""Turning a BERT model's published weights into an 8-bit ONNX model, which runs several times as fast."""

import json
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from numpy.typing import NDArray
from onnx import TensorProto, helper, numpy_helper
from safetensors import safe_open

_RUNTIME = "com.microsoft"  # The domain of onnxruntime's own operators.
_ROWS_AT_ONCE = 10_000
# On processors without VNNI, onnxruntime's 8-bit sums overflow unless the weights leave one bit unused.
_WEIGHT_RANGE = 63


def export_bert(weights: str, config: str, target: Path) -> None:
    """The model takes passages of one length. It gives each token's vector or, if it has a classifier, a score."""
    with safe_open(weights, framework="numpy") as tensors:
        graph = _Graph(tensors, json.loads(Path(config).read_bytes()))
        graph.build()
    names = ("input_ids", "token_type_ids")
    inputs = [helper.make_tensor_value_info(name, TensorProto.INT64, ["passages", "tokens"]) for name in names]
    outputs = [helper.make_tensor_value_info(graph.nodes[-1].output[0], TensorProto.FLOAT, None)]
    model = helper.make_model(
        helper.make_graph(graph.nodes, "bert", inputs, outputs, graph.constants),
        opset_imports=[helper.make_opsetid("", 17), helper.make_opsetid(_RUNTIME, 1)],
        ir_version=8,
    )
    # Weights in a file of their own are mapped into memory, which makes loading quick.
    onnx.save_model(model, target, save_as_external_data=True, location="weights.bin")


class _Graph:
    def __init__(self, tensors: Any, config: dict[str, Any]) -> None:
        self._tensors = tensors
        self._config = config
        is_roberta = config["model_type"] == "xlm-roberta"
        self._classifier = (
            ("classifier.dense", "classifier.out_proj") if is_roberta else ("bert.pooler.dense", "classifier")
        )
        self._has_classifier = f"{self._classifier[1]}.weight" in tensors.keys()  # noqa: SIM118
        self._prefix = ("roberta." if is_roberta else "bert.") if self._has_classifier else ""
        # RoBERTa numbers its positions from after the padding token's id.
        self._first_place = config["pad_token_id"] + 1 if is_roberta else 0
        self.nodes: list[onnx.NodeProto] = []
        self.constants: list[TensorProto] = []

    def build(self) -> None:
        hidden = self._embeddings()
        for number in range(self._config["num_hidden_layers"]):
            layer = f"{self._prefix}encoder.layer.{number}"
            projected = [self._dense(hidden, f"{layer}.attention.self.{part}") for part in ("query", "key", "value")]
            heads = self._config["num_attention_heads"]
            attended = self._node("MultiHeadAttention", *projected, domain=_RUNTIME, num_heads=heads)
            hidden = self._added(hidden, attended, f"{layer}.attention.output")
            widened = self._node("Gelu", self._dense(hidden, f"{layer}.intermediate.dense"), domain=_RUNTIME)
            hidden = self._added(hidden, widened, f"{layer}.output")
        if self._has_classifier:
            first = self._node("Gather", hidden, self._constant(np.array(0, np.int64)), axis=1)
            pooler, output = self._classifier
            self._dense(self._node("Tanh", self._dense(first, pooler)), output)

    def _embeddings(self) -> str:
        table = self._tensors.get_slice(f"{self._prefix}embeddings.word_embeddings.weight")
        size = table.get_shape()[0]
        parts = [
            _quantised(table[start : min(start + _ROWS_AT_ONCE, size)], 127) for start in range(0, size, _ROWS_AT_ONCE)
        ]
        rows, scales = (self._constant(np.concatenate(arrays)) for arrays in zip(*parts, strict=True))
        words = self._node("Cast", self._node("Gather", rows, "input_ids"), to=TensorProto.FLOAT)
        words = self._node("Mul", words, self._node("Gather", scales, "input_ids"))
        kinds = self._tensor(f"{self._prefix}embeddings.token_type_embeddings.weight")
        words = self._node("Add", words, self._node("Gather", kinds, "token_type_ids"))
        places = self._tensors.get_tensor(f"{self._prefix}embeddings.position_embeddings.weight")[self._first_place :]
        length = self._node("Shape", "input_ids", start=1)
        used = self._node("Slice", self._constant(places), self._constant(np.zeros(1, np.int64)), length)
        return self._normalised(self._node("Add", words, used), f"{self._prefix}embeddings")

    def _added(self, hidden: str, update: str, name: str) -> str:
        return self._normalised(self._node("Add", hidden, self._dense(update, f"{name}.dense")), name)

    def _normalised(self, values: str, name: str) -> str:
        scale, shift = (self._tensor(f"{name}.LayerNorm.{part}") for part in ("weight", "bias"))
        return self._node("LayerNormalization", values, scale, shift, epsilon=self._config["layer_norm_eps"])

    def _dense(self, values: str, name: str) -> str:
        weights, scales = _quantised(self._tensors.get_tensor(f"{name}.weight"), _WEIGHT_RANGE)
        stored = [self._constant(array) for array in (weights.T, scales.ravel(), np.zeros(len(scales), np.int8))]
        return self._node("DynamicQuantizeMatMul", values, *stored, self._tensor(f"{name}.bias"), domain=_RUNTIME)

    def _tensor(self, name: str) -> str:
        return self._constant(self._tensors.get_tensor(name))

    def _constant(self, array: NDArray[Any]) -> str:
        self.constants.append(numpy_helper.from_array(array, f"constant{len(self.constants)}"))
        return self.constants[-1].name

    def _node(self, operator: str, *inputs: str, **attributes: Any) -> str:
        self.nodes.append(helper.make_node(operator, inputs, [f"value{len(self.nodes)}"], **attributes))
        return self.nodes[-1].output[0]


def _quantised(matrix: NDArray[np.float32], limit: int) -> tuple[NDArray[np.int8], NDArray[np.float32]]:
    """Each row as whole numbers up to `limit`, and the scale that restores it."""
    scales = np.abs(matrix).max(axis=1, keepdims=True).clip(min=1e-9) / limit
    return np.rint(matrix / scales).astype(np.int8), scales.astype(np.float32)
