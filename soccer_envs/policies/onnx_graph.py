"""Reading and running an ONNX file."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import onnxruntime
from google.protobuf.message import DecodeError

MAX_POLICY_BYTES = 2**28

_RANDOM_OPERATORS = {"Multinomial", "RandomNormal", "RandomNormalLike", "RandomUniform", "RandomUniformLike"}


class OnnxGraph:
    """The model in an ONNX file, as a function from named inputs to the outputs in `wanted`."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.model = _read_model(path)
        weights = {tensor.name for tensor in self.model.graph.initializer}
        # The shape of one row of each input and output. A size that the file leaves open is 0.
        self.inputs = _row_shapes(value for value in self.model.graph.input if value.name not in weights)
        self.outputs = _row_shapes(self.model.graph.output)
        self.wanted = list(self.outputs)
        self._session: onnxruntime.InferenceSession | None = None

    @property
    def random_nodes(self) -> list[onnx.NodeProto]:
        return [node for node in self.model.graph.node if node.op_type in _RANDOM_OPERATORS]

    def seed(self, rng: np.random.Generator) -> None:
        """Seed the nodes that draw random numbers. They take their seeds when a session opens."""
        for node in self.random_nodes:
            kept = [attribute for attribute in node.attribute if attribute.name != "seed"]
            del node.attribute[:]
            node.attribute.extend([*kept, onnx.helper.make_attribute("seed", float(rng.integers(1, 2**24)))])
            self._session = None

    def __call__(self, inputs: dict[str, np.ndarray]) -> dict[str, np.ndarray]:
        """Inputs that the graph does not have are left out."""
        try:
            if self._session is None:
                options = onnxruntime.SessionOptions()
                options.intra_op_num_threads = 1  # A pool of threads would spin, and hang after a fork.
                options.log_severity_level = 4
                self._session = onnxruntime.InferenceSession(
                    self.model.SerializeToString(), options, providers=["CPUExecutionProvider"]
                )
            results = self._session.run(self.wanted, {name: inputs[name] for name in self.inputs if name in inputs})
        except Exception as error:  # ONNX Runtime's errors have no common base.
            raise ValueError(f"{self.path} cannot be run: {str(error).splitlines()[0]}") from None
        return dict(zip(self.wanted, results, strict=True))

    def __getstate__(self) -> dict[str, Any]:
        return {**self.__dict__, "_session": None}


def _read_model(path: Path) -> onnx.ModelProto:
    if path.stat().st_size > MAX_POLICY_BYTES:
        raise ValueError(f"{path} is larger than a policy may be ({MAX_POLICY_BYTES >> 20} MiB)")
    try:
        model = onnx.load_from_string(path.read_bytes())
    except DecodeError:
        raise ValueError(f"{path} is not an ONNX file, or is cut short") from None
    if not model.graph.node or not model.opset_import:
        raise ValueError(f"{path} is not an ONNX file, or is cut short")
    if any(map(onnx.external_data_helper.uses_external_data, model.graph.initializer)):
        raise ValueError(f"{path} keeps its weights in another file: save it as one file")
    return model


def _row_shapes(values: Iterable[onnx.ValueInfoProto]) -> dict[str, tuple[int, ...]]:
    return {value.name: tuple(axis.dim_value for axis in value.type.tensor_type.shape.dim[1:]) for value in values}
