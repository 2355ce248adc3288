"""Joins the policy, the critic and their normalisers into the module that PPO trains."""

from torch import Tensor, nn

from volley.algorithms.ppo.config import PpoConfig
from volley.algorithms.ppo.critics import Critic
from volley.algorithms.ppo.encoders import Encoder
from volley.algorithms.ppo.layers import Dense
from volley.algorithms.ppo.networks import PolicyNet
from volley.algorithms.ppo.running_mean_std import RunningMeanStd

_REWARD_MEMORY, _VALUE_MEMORY = 1000, 100  # Their normalisers remember this many batches.
_MIN_STD = 0.01  # of the rewards as a share of their mean, and of the values
_HIDDEN = {"trunk", "encoder", "memory"}  # These are the modules that hold hidden layers.
_MIN_MUON_SIZE = 16  # A narrower matrix in a user's module is taken for a head, which Adam suits.


class ActorCritic(PolicyNet):
    """Holds the published weights: the policy, plus the critic and normalisers for `--from`."""

    def __init__(self, config: PpoConfig, critic: Critic) -> None:
        super().__init__(config)
        self.critic = critic
        self.states = RunningMeanStd(config.spec.state)
        self.rewards = RunningMeanStd(1, memory=_REWARD_MEMORY, min_relative_std=_MIN_STD)
        self.values = RunningMeanStd(1, memory=_VALUE_MEMORY, min_std=_MIN_STD)

    def policy_parameters(self) -> dict[str, Tensor]:
        return {name: p for name, p in self.named_parameters() if not name.startswith("critic.")}

    def hidden_matrices(self) -> set[str]:
        """Returns the names of the weights that Muon suits."""
        names = set()
        for name, layer in self.named_modules():
            if isinstance(layer, nn.Linear):
                hidden = min(layer.weight.shape) >= _MIN_MUON_SIZE
            else:
                hidden = isinstance(layer, Dense) and bool(_HIDDEN.intersection(name.split(".")))
            names |= {f"{name}.weight"} if hidden else set()
        return names

    def update_image_normalisers(self, pixels: Tensor, indices: Tensor) -> None:
        """Adds some of those rows of `[row, pixel]` to the statistics of each encoder."""
        for encoder in self.modules():
            if isinstance(encoder, Encoder):
                encoder.update_normalisers(pixels, indices)
