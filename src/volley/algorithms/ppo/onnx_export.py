"""Exports a policy as an ONNX model from observations to actions, and checks it in ONNX Runtime."""

import io
import warnings

import numpy as np
import onnx
import onnxruntime
import torch
from torch import Tensor, nn

from volley.algorithms.ppo.actions import MASKED_LOGIT
from volley.algorithms.ppo.layers import TORCH
from volley.algorithms.ppo.model import PolicyModel
from volley.algorithms.ppo.trained import TrainedPolicy
from volley.envs.flattener import flat_size
from volley.envs.space_codec import NO_BOUND, SpaceCodec
from volley.envs.spec import EnvSpec
from volley.errors import BadInput, Failure
from volley.plugin import Array, Export, ExportRequest, Tensors
from volley.plugin.factory import user_errors

_OPSET = 17
_CHECKED_ROWS = 256
_TOLERANCE = 1e-3
_NEAR_TIES = 0.01  # Rounding may change which option is the likeliest in this share of the rows.

_INPUTS = {
    "observations": "{dtype} [batch, {observation}], as the env gives them, and flattened",
    "kinds": "int64 [batch], each agent's type",
    "agents": "int64 [batch], each agent's index in {agents}",
    "masks": "bool [batch, {logits}], true for each option that is allowed",
    "memory": "float32 [batch, {memory}], zeros at an episode's start, and then `next_memory`",
}


class _GreedyPolicy(nn.Module):
    """Does in torch what `TrainedPolicy.actions` and then `SpaceCodec.action` do in numpy."""

    def __init__(self, trained: TrainedPolicy, input_names: list[str]) -> None:
        super().__init__()
        spec = trained.config.spec
        self.net = PolicyModel(trained.config).module(trained.weights)
        self._spec, self._distribution, self._input_names = spec, trained.distribution, input_names
        # Bounded actions are rescaled linearly, so two points give their shift and their scale.
        types, ones = np.arange(len(spec.kinds)), np.ones((len(spec.kinds), spec.action_size))
        shift = self._distribution.to_env_units(0 * ones, types)
        scale = self._distribution.to_env_units(ones, types) - shift
        low, high, self._integer = -NO_BOUND * ones, NO_BOUND * ones, True
        for index in range(len(spec.kinds)):
            codec = SpaceCodec(spec, index)
            low[index, codec.columns], high[index, codec.columns] = codec.low, codec.high
            discrete = len(spec.kinds[index].choices)
            shift[index, :discrete] += codec.low[:discrete]
            self._integer &= all(np.dtype(a.dtype).kind != "f" for a in codec.layout.action_arrays)
        self._offsets = torch.tensor(_offsets(spec))
        self._tables = [torch.tensor(table).float() for table in (shift, scale, low, high)]

    def forward(self, *tensors: Tensor) -> tuple[Tensor, ...]:
        inputs, dist = dict(zip(self._input_names, tensors, strict=True)), self._distribution
        rows, types = [inputs["observations"]], inputs.get("kinds", torch.zeros(1).long())
        if rows[0].dtype == torch.float64:
            rows = [(rows[0] - self._offsets[types]).float()]
        pixels, others = self.net.policy.pixels.extract(rows[0], TORCH)
        rows = [others, inputs["memory"]] if "memory" in inputs else [others]
        for name, names in ("kinds", self._spec.kinds), ("agents", self._spec.agents):
            if name in inputs:
                rows.append((inputs[name][:, None] == torch.arange(len(names))).float())
        outputs, columns = self.net.from_parts(pixels, torch.cat(rows, 1)), []
        if dist.logits:
            allowed = torch.tensor(dist.options)[types]
            allowed = allowed & inputs["masks"] if "masks" in inputs else allowed
            logits = torch.where(allowed, outputs[:, : dist.means.start], MASKED_LOGIT)
            columns = [logits[:, part].argmax(1, keepdim=True).float() for part in dist.logits]
        if self._spec.continuous_size:
            columns.append(outputs[:, dist.means])
        shift, scale, low, high = (table[types] for table in self._tables)
        actions = (shift + scale * torch.cat(columns, 1)).maximum(low).minimum(high)
        actions, end = actions.round().long() if self._integer else actions, dist.log_stds.stop
        if "memory" in inputs:
            return actions, outputs[:, :end], outputs[:, end:]
        return actions, outputs


def export(request: ExportRequest, trained: TrainedPolicy) -> Export:
    """Implements `Algorithm.export`. The model has only the inputs that this policy needs."""
    if request.format != "onnx":
        raise BadInput(f"--format {request.format}: an env's policy can be exported only as onnx.")
    if request.data_folder:
        raise BadInput("--data is for --format botzone. An ONNX model holds its own weights.")
    spec, examples = trained.config.spec, _example_inputs(trained)
    net, memory = trained.config.net, trained.policy.memory_width
    needed = True, len(spec.kinds) > 1, net.agent_id, spec.masked, memory
    inputs = {name: examples[name] for name, used in zip(_INPUTS, needed, strict=True) if used}
    if (offsets := _offsets(spec)[examples["kinds"]]).any():
        inputs["observations"] = examples["observations"] + offsets
        examples = {
            **examples,
            "observations": (inputs["observations"] - offsets).astype(np.float32),
        }
    module = _GreedyPolicy(trained, list(inputs))
    with user_errors(net.factory or "The net", lambda: "while it was traced for ONNX"):
        graph = _trace(module, inputs)
    graph.doc_string = _describe(spec, list(inputs), memory)
    content: bytes = graph.SerializeToString()

    session = onnxruntime.InferenceSession(content, providers=["CPUExecutionProvider"])
    error = _check(trained, examples, *session.run(None, inputs))
    advice = (
        f"ONNX Runtime's outputs are within {error:.0e} of the policy's on {_CHECKED_ROWS} random "
        "observations. The model's doc_string describes its inputs."
    )
    return Export({request.out: content}, advice, {"inputs": list(inputs), "error": error})


def _offsets(spec: EnvSpec) -> Array:
    """Returns what is subtracted from each type's observations, as float64 `[type, column]`."""
    offsets = np.zeros((len(spec.kinds), spec.observation_size))
    for row, layout in zip(offsets, spec.forms, strict=False):
        row[: len(layout.offsets)] = layout.offsets
    return offsets


def _example_inputs(trained: TrainedPolicy) -> Tensors:
    """Returns random values for all of `_INPUTS`, with at least one option always allowed."""
    spec, rng = trained.config.spec, np.random.default_rng(0)
    types, agents = (rng.integers(len(n), size=_CHECKED_ROWS) for n in (spec.kinds, spec.agents))
    observations = PolicyModel(trained.config).example_observations(_CHECKED_ROWS, rng)
    memory = rng.uniform(-1, 1, (_CHECKED_ROWS, trained.policy.memory_width)).astype(np.float32)
    masks = rng.random((_CHECKED_ROWS, trained.policy.mask_width)) < 0.7
    if spec.masked:
        masks[:, [part.start for part in trained.distribution.logits]] = True
    return dict(zip(_INPUTS, (observations, types, agents, masks, memory), strict=True))


def _trace(module: _GreedyPolicy, inputs: Tensors) -> onnx.ModelProto:
    file, outputs = io.BytesIO(), ["actions", "outputs"] + ["next_memory"] * ("memory" in inputs)
    with warnings.catch_warnings(action="ignore"):  # torch warns that tracing is deprecated.
        torch.onnx.export(
            module.eval(),
            tuple(torch.from_numpy(array[:2]) for array in inputs.values()),
            file,  # type: ignore[arg-type]
            input_names=list(inputs),
            output_names=outputs,
            dynamic_axes={name: {0: "batch"} for name in (*inputs, *outputs)},
            opset_version=_OPSET,
            dynamo=False,
        )
    return onnx.load_from_string(file.getvalue())


def _check(trained: TrainedPolicy, examples: Tensors, actions: Array, *results: Array) -> float:
    """Compares ONNX Runtime's results with the numpy policy's, and returns the largest error."""
    policy, (observations, types, agents, masks, memory) = trained.policy, examples.values()
    expected = trained.evaluate(policy.rows(observations, types, agents, memory))
    outputs = np.concatenate(results, axis=1)
    error = float(np.abs(outputs - expected).max())
    if not np.allclose(outputs, expected, rtol=_TOLERANCE, atol=_TOLERANCE):
        raise Failure(f"ONNX Runtime's outputs are up to {error:.2g} from the policy's.")
    codecs = [SpaceCodec(policy.spec, index) for index in range(policy.n_types)]
    greedy, differing = trained.actions(expected, types, masks), 0
    for index, theirs, ours in zip(types, actions, greedy, strict=True):
        codec = codecs[index]
        theirs, ours = theirs[codec.columns], codec.action_numbers(ours[None])[0]
        whole = [np.dtype(a.dtype).kind != "f" for a in codec.layout.action_arrays for _ in a.low]
        theirs = np.where(whole, theirs.round(), theirs)
        differing += not np.allclose(theirs, ours, rtol=_TOLERANCE, atol=_TOLERANCE)
    if differing > _NEAR_TIES * len(types):
        raise Failure(f"ONNX Runtime's actions differ from the policy's in {differing} rows.")
    return error


def _describe(spec: EnvSpec, inputs: list[str], memory: int) -> str:
    """Returns the model's `doc_string`, which explains its inputs and outputs."""
    sizes = {
        "dtype": "float64" if _offsets(spec).any() else "float32",
        "observation": spec.observation_size,
        "logits": sum(spec.choices),
        "agents": spec.agents,
        "memory": memory,
    }
    lines = [
        "Volley's policy. A row is one agent.",
        *(f"Input `{name}`: {_INPUTS[name].format(**sizes)}." for name in inputs),
        f"Output `actions`: [batch, {spec.action_size}], the likeliest, in the env's own units.",
        f"Output `outputs`: logits for {spec.choices} options, unmasked, then "
        f"{spec.continuous_size} means and as many log standard deviations, on a scale where an "
        "action's bounds are -1 and 1.",
        *["Output `next_memory`: the agent's `memory` for its next action."] * bool(memory),
    ]
    for index, agent_type in enumerate(spec.kinds):
        codec, end = SpaceCodec(spec, index), 0
        lines.append(f"Type {index}, {agent_type.name}, acts by the columns {codec.columns}.")
        if isinstance(codec.layout.action, list):
            paths = ["".join(f"[{key!r}]" for key in a.path) for a in codec.layout.action_arrays]
            lines.append(f"  Those hold, in turn: {', '.join('action' + path for path in paths)}.")
        for part in codec.layout.observation:
            path = "observation" + "".join(f"[{key!r}]" for key in part.path)
            start, end = end, end + flat_size([part])
            lines.append(f"  Columns {start} to {end - 1}: {path}{', one-hot' * part.discrete}.")
        if end < spec.observation_size:
            lines.append("  The other columns are 0.")
    return "\n".join(lines)
