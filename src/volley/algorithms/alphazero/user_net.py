"""Wraps the torch module that `net.factory` makes, and checks it before a run starts."""

import torch
from torch import Tensor, nn

from volley.algorithms.alphazero.base_net import Heads, PolicyValueNet
from volley.algorithms.alphazero.config import Config
from volley.algorithms.alphazero.examples import example_rows
from volley.errors import BadInput
from volley.plugin import NetShape
from volley.plugin.factory import user_errors
from volley.plugin.user_module import check_finite_state, make_module, output_shapes

_MIN_MUON_SIZE = 16  # A narrower matrix is taken for a head, which AdamW suits better.
_CHECKED_BATCHES = (5, 3)  # Two sizes show a module that is tied to one.


class UserNet(PolicyValueNet):
    """Gives the user's module planes as `[batch, plane, row, column]`."""

    def __init__(self, config: Config) -> None:
        super().__init__(shape := config.shape)
        self.name = config.net.factory
        sizes = NetShape(shape.planes, shape.rows, shape.columns, shape.actions)
        self.module = make_module(self.name, config.folder, sizes, config.net.arguments)
        if any(map(nn.parameter.is_lazy, self.module.state_dict(keep_vars=True).values())):
            # A lazy layer makes its weights from the first input that it sees.
            with user_errors(self.name, lambda: "given its first planes"), torch.no_grad():
                self.eval().outputs(torch.zeros(2, shape.rows, shape.columns, shape.planes))
            self.train()

    def muon_matrices(self) -> set[str]:
        kinds = (nn.Linear, nn.Conv1d, nn.Conv2d, nn.MultiheadAttention)
        layers = (layer for layer in self.modules() if isinstance(layer, kinds))
        weights = {id(p) for layer in layers for p in layer.parameters(recurse=False)}
        matrices = [
            name
            for name, p in self.named_parameters()
            if id(p) in weights and p.dim() > 1 and min(len(p), p[0].numel()) >= _MIN_MUON_SIZE
        ]
        # AdamW refuses to have no parameters, so it gets the last matrix of a net with no others.
        return set(matrices[: len(list(self.parameters())) - 1])

    def outputs(self, planes: Tensor) -> tuple[Tensor, ...]:
        # The copy lets the module use `view`, which a permuted tensor would refuse.
        outputs: tuple[Tensor, ...] = self.module(planes.permute(0, 3, 1, 2).contiguous())
        return outputs

    def from_planes(self, planes: Tensor) -> Heads:
        logits, value, *owners = self.outputs(planes)
        ownership = owners[0].flatten(1) if owners and self.shape.owners else None
        return Heads(logits, value.reshape(-1), ownership=ownership)


def check_user_net(config: Config) -> int:
    """Runs the module forwards and backwards, and returns the bytes of its weights and buffers."""
    with torch.random.fork_rng(devices=[]):
        net = UserNet(config)
        for training, size in zip((True, False), _CHECKED_BATCHES, strict=True):
            rows = torch.from_numpy(example_rows(config, size))
            logits, value = _checked_outputs(net.train(training), size, rows)
            if training:
                with user_errors(net.name, lambda: "in its backward pass"):
                    (logits.sum() + value.sum()).backward()
    check_finite_state(net.name, net.module)
    return sum(tensor.nbytes for tensor in net.state_dict().values())


def _checked_outputs(net: UserNet, size: int, rows: Tensor) -> tuple[Tensor, Tensor]:
    """Returns the logits and the value of `size` rows, if the module's outputs are well formed."""
    shape, planes = net.shape, net.unpack(rows)
    given = f"given planes shaped {[size, shape.planes, shape.rows, shape.columns]}"
    with user_errors(net.name, lambda: given):
        outputs = net.outputs(planes)
    start, actual = f"net.factory: {net.name}, {given},", output_shapes(outputs)
    policy, board = [size, shape.actions], [size, shape.rows, shape.columns]
    if actual not in [(policy, v, *more) for v in ([size], [size, 1]) for more in ([], [board])]:
        raise BadInput(
            f"{start} returned {actual}. It must return a tuple of the logits {policy} and the "
            f"value {[size]}, and may add the ownership {board}."
        )
    logits, value, *_ = outputs
    if not (logits.isfinite().all() and value.abs().max() <= 1):
        raise BadInput(
            f"{start} must return finite logits, and a value from -1 to 1, as tanh gives."
        )
    if net.training and not (logits.requires_grad and value.requires_grad):
        raise BadInput(f"{start} returned logits or a value that no parameter can change.")
    return logits, value
