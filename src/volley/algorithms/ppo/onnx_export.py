"""Exports a policy as an ONNX model from observations to actions, and checks it in ONNX Runtime."""

import io
import warnings
from collections.abc import Sequence

import numpy as np
import onnx
import onnxruntime
import torch
from torch import Tensor, nn

from volley.algorithms.ppo.actions import MASKED_LOGIT
from volley.algorithms.ppo.layers import TORCH
from volley.algorithms.ppo.model import PolicyModel
from volley.algorithms.ppo.onnx_description import describe
from volley.algorithms.ppo.trained import TrainedPolicy
from volley.envs.messages import HALF_BYTE, inbox_entries, to_bytes
from volley.envs.space_codec import NO_BOUND, SpaceCodec
from volley.envs.spec import EnvSpec
from volley.errors import BadInput, Failure
from volley.plugin import Array, Export, ExportRequest, Tensors
from volley.plugin.factory import user_errors

_OPSET = 17
_CHECKED_ROWS = 256
_TOLERANCE = 1e-3
_NEAR_TIES = 0.01  # Rounding may change which option is the likeliest in this share of the rows.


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
        if "received" in inputs:
            flags = inputs["arrived"][:, :, None].float()
            entries = torch.cat([flags, (inputs["received"].float() / HALF_BYTE - 1) * flags], 2)
            rows = [torch.cat([rows[0], entries.flatten(1)], 1)]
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
        end, sent = dist.log_stds.stop, self._spec.message_columns
        results = [outputs[:, :end], outputs[:, end:]] if "memory" in inputs else [outputs]
        if "received" in inputs:
            message = (actions[:, sent].clamp(-1, 1) + 1) * HALF_BYTE
            results.append(message.round().to(torch.uint8))
            actions = actions[:, np.delete(np.arange(self._spec.action_size), sent).tolist()]
        return actions.round().long() if self._integer else actions, *results


def export(request: ExportRequest, trained: TrainedPolicy, notes: Sequence[str] = ()) -> Export:
    """Implements `Algorithm.export`. The model has only the inputs that this policy needs.

    The `notes` end both its `doc_string` and the advice.
    """
    if request.format != "onnx":
        raise BadInput(f"--format {request.format}: an env's policy can be exported only as onnx.")
    if request.data_folder:
        raise BadInput("--data is for --format botzone. An ONNX model holds its own weights.")
    spec, examples = trained.config.spec, _example_inputs(trained)
    net, memory = trained.config.net, trained.policy.memory_width
    needed = True, len(spec.kinds) > 1, net.agent_id, spec.masked, memory, *[spec.message_bytes] * 2
    inputs = {name: examples[name] for name, used in zip(examples, needed, strict=True) if used}
    module = _GreedyPolicy(trained, list(inputs))
    with user_errors(net.factory or "The net", lambda: "while it was traced for ONNX"):
        graph = _trace(module, inputs)
    graph.doc_string = "\n".join([describe(spec, inputs, memory), *notes])
    content: bytes = graph.SerializeToString()

    session = onnxruntime.InferenceSession(content, providers=["CPUExecutionProvider"])
    error = _check(trained, examples, *session.run(None, inputs))
    advice = (
        f"ONNX Runtime's outputs are within {error:.0e} of the policy's on {_CHECKED_ROWS} random "
        "observations. The model's doc_string describes its inputs."
    )
    return Export(
        {request.out: content}, " ".join([advice, *notes]), {"inputs": list(inputs), "error": error}
    )


def _offsets(spec: EnvSpec) -> Array:
    """Returns what is subtracted from each type's observations, as float64 `[type, column]`."""
    offsets = np.zeros((len(spec.kinds), spec.observation_size - spec.inbox_size))
    for row, layout in zip(offsets, spec.forms, strict=False):
        row[: len(layout.offsets)] = layout.offsets
    return offsets


def _example_inputs(trained: TrainedPolicy) -> Tensors:
    """Returns random values for every possible input, with at least one option always allowed."""
    spec, rng = trained.config.spec, np.random.default_rng(0)
    types, agents = (rng.integers(len(n), size=_CHECKED_ROWS) for n in (spec.kinds, spec.agents))
    offsets = _offsets(spec)[types]
    observations = PolicyModel(trained.config).example_observations(_CHECKED_ROWS, rng)
    observations = observations[:, : offsets.shape[1]].copy()
    memory = rng.uniform(-1, 1, (_CHECKED_ROWS, trained.policy.memory_width)).astype(np.float32)
    masks = rng.random((_CHECKED_ROWS, trained.policy.mask_width)) < 0.7
    if spec.masked:
        masks[:, [part.start for part in trained.distribution.logits]] = True
    entries = _CHECKED_ROWS, spec.inbox_size // (1 + spec.message_bytes)
    return {
        "observations": observations + offsets if offsets.any() else observations,
        "kinds": types,
        "agents": agents,
        "masks": masks,
        "memory": memory,
        "received": rng.integers(256, size=(*entries, spec.message_bytes), dtype=np.uint8),
        "arrived": rng.random(entries) < 0.7,
    }


def _trace(module: _GreedyPolicy, inputs: Tensors) -> onnx.ModelProto:
    file, outputs = io.BytesIO(), ["actions", "outputs"] + ["next_memory"] * ("memory" in inputs)
    outputs += ["message"] * ("received" in inputs)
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
    observations, types, agents, masks, memory, received, arrived = examples.values()
    policy, spec = trained.policy, trained.config.spec
    inboxes = inbox_entries(received, arrived).reshape(len(types), spec.inbox_size)
    observations = np.hstack([observations - _offsets(spec)[types], inboxes]).astype(np.float32)
    expected = trained.evaluate(policy.rows(observations, types, agents, memory))
    outputs = np.concatenate(results[:-1] if spec.message_bytes else results, axis=1)
    error = float(np.abs(outputs - expected).max())
    if not np.allclose(outputs, expected, rtol=_TOLERANCE, atol=_TOLERANCE):
        raise Failure(f"ONNX Runtime's outputs are up to {error:.2g} from the policy's.")
    codecs = [SpaceCodec(spec, index) for index in range(policy.n_types)]
    greedy, differing = trained.actions(expected, types, masks), 0
    if spec.message_bytes:
        sent = spec.message_columns
        if np.abs(results[-1].astype(int) - to_bytes(greedy[:, sent])).max() > 1:
            raise Failure("ONNX Runtime's messages differ from the policy's.")
        actions = np.insert(actions, [sent.start] * spec.message_bytes, 0, axis=1)
    for index, theirs, ours in zip(types, actions, greedy, strict=True):
        codec = codecs[index]
        theirs, ours = theirs[codec.columns], codec.action_numbers(ours[None])[0]
        whole = [np.dtype(a.dtype).kind != "f" for a in codec.layout.action_arrays for _ in a.low]
        theirs = np.where(whole, theirs.round(), theirs)
        differing += not np.allclose(theirs, ours, rtol=_TOLERANCE, atol=_TOLERANCE)
    if differing > _NEAR_TIES * len(types):
        raise Failure(f"ONNX Runtime's actions differ from the policy's in {differing} rows.")
    return error
