"""Policies from ONNX files: ours, and those that ML-Agents exports."""

import json
import re
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import onnxruntime
from google.protobuf.message import DecodeError

from soccer_envs.core.game import Game
from soccer_envs.policies.metadata import METADATA_KEY, POLICY_FORMAT
from soccer_envs.policies.policy import Policy

MAX_POLICY_BYTES = 2**28

_RANDOM_OPERATORS = {"Multinomial", "RandomNormal", "RandomNormalLike", "RandomUniform", "RandomUniformLike"}


def read_network(path: Path, game: Game, side: str | None, seed: int | None, deterministic: bool) -> Policy:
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
    label = next((entry.value for entry in model.metadata_props if entry.key == METADATA_KEY), None)
    if label is None:
        return MLAgentsNetwork(model, path, game, side or game.sides[0], seed, deterministic)
    try:
        about = json.loads(label)
        if about["format"] != POLICY_FORMAT:
            raise ValueError(f"{path} has policy format {about['format']}, and this release reads {POLICY_FORMAT}")
        made_for, interface, stochastic = about["game"], dict(about["interface"]), about["stochastic"]
    except (json.JSONDecodeError, KeyError, TypeError):
        raise ValueError(f"{path} has a damaged policy label") from None
    if made_for != game.id:
        raise ValueError(f"{path} is a policy for {made_for}, not for {game.id}")
    sides = [side] if side else game.sides
    for each in sides:
        if game.policy_interface(each) == interface:
            return OwnNetwork(model, path, game, each, seed, deterministic, stochastic, bool(about.get("masked")))
    here = game.policy_interface(sides[0])
    differences = (
        f"{key}={value!r} (here {here.get(key)!r})" for key, value in interface.items() if here.get(key) != value
    )
    advice = ""
    if interface.keys() == here.keys():
        fitting = (f"{key}={value}" for key, value in game.options_for(interface).items())
        advice = ". These game options fit it: " + " ".join(re.sub("[ ']", "", each) for each in fitting)
    raise ValueError(f"{path} was made for {', '.join(differences)}{advice}")


class _Network(Policy):
    # A network is judged as it was trained, and as a plain call plays it.
    wants_mask = False

    def __init__(
        self, model: onnx.ModelProto, path: Path, game: Game, side: str, seed: int | None, deterministic: bool
    ) -> None:
        self.model = model
        self._path = path
        self._session: Any = None
        super().__init__(game, side, seed, deterministic)
        weights = {tensor.name for tensor in model.graph.initializer}
        self._input_widths = {
            value.name: value.type.tensor_type.shape.dim[-1].dim_value if value.type.tensor_type.shape.dim else 0
            for value in model.graph.input
            if value.name not in weights
        }
        self._outputs = {value.name for value in model.graph.output}

    def seed(self, seed: int | None) -> None:
        super().seed(seed)
        # A graph that samples for itself takes its seeds when the session opens.
        for node in self.model.graph.node:
            if node.op_type in _RANDOM_OPERATORS:
                kept = [attribute for attribute in node.attribute if attribute.name != "seed"]
                del node.attribute[:]
                node.attribute.extend([*kept, onnx.helper.make_attribute("seed", float(self.rng.integers(1, 2**24)))])
                self._session = None

    def __getstate__(self) -> dict[str, Any]:
        return {**self.__dict__, "_session": None}

    def _run(self, outputs: list[str], inputs: dict[str, np.ndarray]) -> list[np.ndarray]:
        try:
            if self._session is None:
                options = onnxruntime.SessionOptions()
                options.intra_op_num_threads = 1  # A pool of threads would spin, and hang after a fork.
                options.log_severity_level = 4
                self._session = onnxruntime.InferenceSession(
                    self.model.SerializeToString(), options, providers=["CPUExecutionProvider"]
                )
            results = self._session.run(outputs, inputs)
        except Exception as error:  # ONNX Runtime's errors have no common base.
            raise ValueError(f"{self._path} cannot be run: {str(error).splitlines()[0]}") from None
        if any(np.isnan(result).any() for result in results):
            raise ValueError(f"{self._path} gave NaN: its weights or the observations are not finite")
        return results

    def _try_out(self) -> None:
        """Fail when the file is loaded, rather than in the middle of a match."""
        self.decide(np.zeros((2, self.feature_count), np.float32), None, greedy=True)

    def _require_width(self, name: str, values: np.ndarray, width: int) -> None:
        if values.ndim != 2 or values.shape[1] != width:
            raise ValueError(
                f"{self._path} is not a policy for this game: {name} must be {width} wide, not {values.shape[1:]}"
            )


class OwnNetwork(_Network):
    def __init__(
        self,
        model: onnx.ModelProto,
        path: Path,
        game: Game,
        side: str,
        seed: int | None,
        deterministic: bool,
        stochastic: bool,
        masked: bool,
    ) -> None:
        super().__init__(model, path, game, side, seed, deterministic)
        self.stochastic, self.wants_mask = stochastic, masked
        self._try_out()

    def decide(self, features: np.ndarray, mask: np.ndarray | None, greedy: bool) -> tuple[np.ndarray, np.ndarray]:
        scores, *rest = self._run(
            ["scores", "params"] if self.parameter_count else ["scores"], {"observation": features}
        )
        params = rest[0].clip(-1, 1) if rest else features[:, :0]
        self._require_width("scores", scores, sum(self.choice_counts))
        self._require_width("params", params, self.parameter_count)
        if mask is None and self.wants_mask:
            mask = self.game.applicable(self.side, features)
        return self.choose(scores, mask, greedy or not self.stochastic), params


class MLAgentsNetwork(_Network):
    """Old exports take one vector and give log-probabilities. New ones take one per sensor and give actions."""

    def __init__(
        self, model: onnx.ModelProto, path: Path, game: Game, side: str, seed: int | None, deterministic: bool
    ) -> None:
        super().__init__(model, path, game, side, seed, deterministic)
        if "recurrent_in" in self._input_widths:
            raise ValueError(f"{path} is recurrent: play it through a callable that keeps its memory")
        self._sensors = sorted(name for name in self._input_widths if name.startswith(("obs_", "vector_observation")))
        self._actions = next((name for name in ("discrete_actions", "action") if name in self._outputs), "")
        if not self._sensors or not self._actions:
            raise ValueError(f"{path} is a policy neither of soccer-envs nor of ML-Agents with discrete actions")
        widths = [self._input_widths[name] for name in self._sensors]
        if sum(widths) != self.feature_count or self.parameter_count:
            raise ValueError(f"{path} is an ML-Agents policy with {sum(widths)} inputs, not one for {game.id}")
        self._splits = np.cumsum(widths)[:-1]
        self._try_out()

    def decide(self, features: np.ndarray, mask: np.ndarray | None, greedy: bool) -> tuple[np.ndarray, np.ndarray]:
        inputs = dict(zip(self._sensors, np.hsplit(features, self._splits), strict=True))
        choices = sum(self.choice_counts)
        if "action_masks" in self._input_widths:
            inputs["action_masks"] = np.ones((len(features), choices), np.float32) if mask is None else mask.astype("f")
        has_greedy = "deterministic_discrete_actions" in self._outputs
        (result,) = self._run(["deterministic_discrete_actions" if greedy and has_greedy else self._actions], inputs)
        if result.shape[1:] == (choices,):
            return self.choose(result, mask, greedy), features[:, :0]
        self._require_width(self._actions, result, len(self.choice_counts))
        return result.astype(np.int64), features[:, :0]
