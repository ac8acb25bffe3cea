"""usage: to_onnx.py MODEL OUT.onnx

Writes a blkcast MobileNet as an ONNX graph with the same weights. Sequences are channels first, as
ONNX's convolutions want them, so the graph needs no transpose.
"""

import json
import sys
from pathlib import Path

import numpy as np
import onnx
from numpy.typing import NDArray
from onnx import helper, numpy_helper

Floats = NDArray[np.float32]


def read_model(path: Path) -> tuple[str, dict[str, Floats]]:
    """The net's description, and the tensors."""
    content = path.read_bytes()
    start = 8 + int.from_bytes(content[:8], "little")
    header = json.loads(content[8:start])
    description = header.pop("__metadata__")["net"]
    tensors = {}
    for name, entry in header.items():
        first, last = entry["data_offsets"]
        values = np.frombuffer(content[start + first : start + last], np.float32)
        tensors[name] = values.reshape(entry["shape"])
    return description, tensors


class Graph:
    def __init__(self, tensors: dict[str, Floats]) -> None:
        self.tensors = tensors
        self.nodes: list[onnx.NodeProto] = []
        self.inputs: list[onnx.ValueInfoProto] = []
        self.constants: list[onnx.TensorProto] = []
        self.shapes: dict[str, list[int]] = {}
        # For a concatenation: where blkcast, which keeps channels last, has each of its values.
        self.orders: dict[str, NDArray[np.int_]] = {}

    def weighted(self, op: str, name: str, source: str, weight: Floats, relu: bool, **settings: object) -> None:
        for part, values in (("weight", weight), ("bias", self.tensors[f"{name}.bias"].ravel())):
            self.constants.append(numpy_helper.from_array(np.ascontiguousarray(values), f"{name}.{part}"))
        sums = f"{name}.sums" if relu else name
        self.nodes.append(helper.make_node(op, [source, f"{name}.weight", f"{name}.bias"], [sums], **settings))
        if relu:
            self.nodes.append(helper.make_node("Relu", [sums], [name]))

    def input(self, name: str, options: dict[str, int]) -> None:
        self.shapes[name] = [1, options["channels"]] + ([options["steps"]] if "steps" in options else [])
        self.inputs.append(helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, self.shapes[name]))

    def dense(self, name: str, source: str, relu: bool) -> None:
        weight = self.tensors[f"{name}.weight"]
        self.shapes[name] = [1, weight.shape[1], *self.shapes[source][2:]]
        if len(self.shapes[source]) == 3:
            self.weighted("Conv", name, source, weight.T[:, :, None], relu)
        else:
            self.weighted("Gemm", name, source, weight[self.orders.get(source, slice(None))], relu)

    def depthwise(self, name: str, source: str, options: dict[str, int], relu: bool) -> None:
        _, channels, steps = self.shapes[source]
        stride = options["stride"]
        left = -(-steps // stride)
        padding = max((left - 1) * stride + options["taps"] - steps, 0)
        self.shapes[name] = [1, channels, left]
        weight = self.tensors[f"{name}.weight"].T[:, None, :]
        self.weighted("Conv", name, source, weight, relu, group=channels, strides=[stride], pads=[0, padding])

    def concat(self, name: str, sequence: str, vector: str) -> None:
        _, channels, steps = self.shapes[sequence]
        order = np.arange(channels * steps + self.shapes[vector][1])
        order[: channels * steps] = order[: channels * steps].reshape(steps, channels).T.ravel()
        self.orders[name] = order
        self.shapes[name] = [1, len(order)]
        self.nodes.append(helper.make_node("Flatten", [sequence], [f"{name}.flat"]))
        self.nodes.append(helper.make_node("Concat", [f"{name}.flat", vector], [name], axis=1))

    def add(self, statement: str) -> str:
        name, _, kind, *words = statement.split()
        options = {key: int(value) for key, _, value in (word.partition("=") for word in words) if value}
        if kind == "input":
            self.input(name, options)
        elif kind == "dense":
            self.dense(name, words[0], "relu" in words)
        elif kind == "depthwise":
            self.depthwise(name, words[0], options, "relu" in words)
        elif kind == "concat":
            self.concat(name, words[0], words[1])
        else:
            sys.exit(f"layer {name}: {kind} is not a layer of the MobileNet")
        return name


def main(model_path: str, onnx_path: str) -> None:
    description, tensors = read_model(Path(model_path))
    graph = Graph(tensors)
    last = [graph.add(statement) for statement in description.split(";")][-1]
    output = helper.make_tensor_value_info(last, onnx.TensorProto.FLOAT, graph.shapes[last])
    model = helper.make_model(
        helper.make_graph(graph.nodes, "blkcast", graph.inputs, [output], graph.constants),
        opset_imports=[helper.make_opsetid("", 13)],
    )
    onnx.checker.check_model(model)
    onnx.save(model, onnx_path)


if __name__ == "__main__":
    if len(sys.argv) != 3:
        sys.exit(__doc__)
    main(sys.argv[1], sys.argv[2])
