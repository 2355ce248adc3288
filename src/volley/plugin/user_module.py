"""Makes and checks the torch module that `net.factory` names, for any algorithm."""

from collections.abc import Mapping
from typing import Any

from torch import Tensor, nn

from volley.errors import BadInput
from volley.plugin.factory import Factory


def make_module(name: str, folder: str, shape: object, arguments: Mapping[str, Any]) -> nn.Module:
    """Calls the factory with `shape` and `net.arguments`, and returns its module."""
    factory = Factory(name, folder, setting="net.factory", makes="net")
    given_in = f"a {type(shape).__name__} and net.arguments"
    module = factory.call(shape, arguments=arguments, given_in=given_in)
    if not isinstance(module, nn.Module):
        made = type(module).__name__
        raise BadInput(f"net.factory: {name} returned a {made}, not a torch.nn.Module.")
    return module


def check_finite_state(name: str, module: nn.Module) -> None:
    """Raises `BadInput` if the module has a weight or a buffer that a run could not save."""
    for key, tensor in module.state_dict().items():
        if not tensor.isfinite().all():
            raise BadInput(
                f"net.factory: {key} of {name} is not finite, and a run saves only finite "
                "numbers. If it is a mask, register it with persistent=False."
            )


def output_shapes(outputs: object) -> object:
    """Describes a module's outputs by their shapes."""
    if isinstance(outputs, tuple | list):
        return tuple(map(output_shapes, outputs))
    return list(outputs.shape) if isinstance(outputs, Tensor) else f"a {type(outputs).__name__}"


def changed_module(name: str, error: RuntimeError) -> BadInput:
    """Words the error of loading a run's weights into a module that no longer fits them."""
    cause = str(error).splitlines()[1].strip()
    return BadInput(f"{name} no longer makes the net that this run saved: {cause}")
