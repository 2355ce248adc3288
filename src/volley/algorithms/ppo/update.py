"""Runs the PPO update: epochs of minibatch gradient steps on the policy and the critic."""

import math
from collections.abc import Callable, Mapping, Sequence

import torch
from torch import Tensor

from volley.algorithms.ppo.actions import ActionDistribution
from volley.algorithms.ppo.actor_critic import ActorCritic
from volley.algorithms.ppo.array_ops import NORMALISED_CLIP
from volley.algorithms.ppo.config import PpoConfig
from volley.algorithms.ppo.critics import Critic, make_critic
from volley.algorithms.ppo.gae import advantages
from volley.algorithms.ppo.layers import TORCH, initialise
from volley.algorithms.ppo.loss import PolicyBatch, ppo_loss
from volley.algorithms.ppo.minibatches import PolicyMinibatches, shuffled
from volley.algorithms.ppo.rollout_buffer import RolloutBatch
from volley.algorithms.ppo.steps import DeviceSteps, HostSteps
from volley.envs.vector import ABSENT, WAITING
from volley.plugin import Array, Tensors
from volley.plugin.torch_state import load_arrays, to_arrays
from volley.training.optimizer import NetOptimizer
from volley.training.schedules import linear_decay

AuxLoss = Callable[[PolicyBatch, Tensor], Mapping[str, Tensor]]
"""Takes a minibatch and the policy's outputs, and returns named scalar losses to add to PPO's."""

_NORMALISER_ROWS = 4096  # This many rows of a batch are enough for the observation statistics.
_VALUE_CHUNK = 2048  # Values are computed this many samples at a time, to stay in the cache.
_VALUE_CHUNK_PIXELS = 1 << 21  # With images, a chunk also has at most about so many pixel values.
_MIN_LOG_STD = -5.0
_WAITING_SHIFT = 2.0  # This moves a waiting agent's features, so that any critic can tell it waits.


class PpoTrainer:
    """Owns the networks and their optimiser, and trains them on one batch at a time.

    Args:
        config: The run's settings. Its seed decides the first weights and the minibatches.
        critic: Makes the value network. It is called after torch has been seeded.

    Attributes:
        critic_warm_up: For so many more updates, only the critic trains.
    """

    def __init__(self, config: PpoConfig, critic: Callable[[PpoConfig], Critic] = make_critic):
        torch.set_num_threads(config.fleet.learner_threads)
        torch.manual_seed(config.seed)
        self._config, self.distribution = config, ActionDistribution(config.spec)
        self.net = net = ActorCritic(config, critic(config))
        initialise(net)
        net.start_within_bounds()
        net.to(config.device)
        self._shuffler = torch.Generator().manual_seed(config.seed)
        self.critic_warm_up = 0
        muon = net.hidden_matrices() if config.ppo.optimizer == "muon" else set()
        self.optimizer = NetOptimizer(
            net,
            uses_muon=lambda name, _: name in muon,
            adam_eps=1e-6,
            gradient_limit=config.ppo.gradient_limit,
            advice="resume with a lower ppo.learning_rate, or check the size of the rewards.",
            clip_groups=([*net.policy_parameters().values()], [*net.critic.parameters()]),
        )

    def update(
        self,
        batch: RolloutBatch,
        rewards: Array,
        progress: float,
        aux_losses: Sequence[AuxLoss] = (),
    ) -> dict[str, float]:
        """Trains for `ppo.epochs` epochs, and returns the mean of each loss by name.

        Once the KL divergence passes `ppo.kl_stop`, only the critic goes on training.

        Args:
            batch: The rollouts to train on.
            rewards: `[step, env, agent]`, with the reward components already weighted and summed.
            progress: The share of the horizon, which sets the learning rate and the entropy bonus.
            aux_losses: Further losses, which are called for each of the policy's minibatches.
        """
        ppo, net, rate = self._config.ppo, self.net, self.learning_rate(progress)
        policy_batch, samples, targets, mask = self.prepare(batch, rewards)
        entropy_weight = ppo.entropy * linear_decay(progress, ppo.final_entropy_share)
        steps, minibatches = self._steps(rate), PolicyMinibatches(self._config, batch)
        warming_up, self.critic_warm_up = self.critic_warm_up > 0, max(0, self.critic_warm_up - 1)
        for _ in range(ppo.epochs):
            orders = (
                minibatches.epoch(self._shuffler),
                self._shuffle(len(samples), minibatches.count),
            )
            for (policy_rows, starts), critic_rows in zip(*orders, strict=True):
                errors = net.critic.loss(samples.index_select(0, critic_rows), targets[critic_rows])
                value = (errors * mask[critic_rows]).sum() / mask[critic_rows].sum()
                losses, terms = {"value": value}, []
                if not (steps.stopped or warming_up):
                    minibatch = policy_batch.select(policy_rows)
                    outputs = net.outputs(minibatch.features, starts)
                    losses |= ppo_loss(self.distribution, outputs, minibatch, ppo.clip)
                    steps.observe_kl(losses["kl"])
                if not (steps.stopped or warming_up):
                    aux = {k: v for f in aux_losses for k, v in f(minibatch, outputs).items()}
                    terms = [losses["policy"], -entropy_weight * losses["entropy"], *aux.values()]
                    losses |= aux
                steps.take(value, terms, losses)
            steps.end_epoch()
        return steps.means()

    def learning_rate(self, progress: float) -> float:
        ppo = self._config.ppo
        return ppo.learning_rate * linear_decay(progress, ppo.final_rate_share)

    def minimise(self, loss: Callable[[], Tensor], count: int, progress: float) -> None:
        """Takes `count` gradient steps, at least one, each on a new result of `loss`."""
        steps = self._steps(self.learning_rate(progress))
        for _ in range(count):
            steps.take(loss(), [], {})
        steps.end_epoch()

    def optimizer_step(self, loss: Tensor, rate: float) -> bool:
        """Takes one gradient step on `loss`, or returns False if the gradient is not finite."""
        self.net.zero_grad()
        loss.backward()
        finite = self.optimizer.step(rate)
        self._limit_noise()
        return finite

    def weights(self) -> Tensors:
        return to_arrays(self.net)

    def state_dict(self) -> Tensors:
        """Returns the weights, and the states of the optimiser and the shuffling generator."""
        tensors = to_arrays(self.net, "net.") | {"shuffler": self._shuffler.get_state().numpy()}
        for index, optimizer in enumerate(self.optimizer.optimizers):
            tensors |= to_arrays(optimizer, f"optimizer{index}.")
        return tensors

    def load_state_dict(self, tensors: Tensors) -> None:
        self.net.load_weights(tensors, "net.")
        self._shuffler.set_state(torch.tensor(tensors["shuffler"]))
        for index, optimizer in enumerate(self.optimizer.optimizers):
            load_arrays(optimizer, f"optimizer{index}.", tensors)

    @torch.no_grad()
    def prepare(
        self, batch: RolloutBatch, reward: Array
    ) -> tuple[PolicyBatch, Tensor, Tensor, Tensor]:
        """Updates the normalisers, and computes the advantages and the value targets.

        Returns:
            The policy's samples, the critic's samples, their normalised targets `[sample, value]`,
            and a mask of that shape, which is 1 for each target that is trained on.
        """
        net, settings, ppo, rollout = self.net, self._config.net, self._config.ppo, batch.rollout
        rows, state, status = map(self.to_device, (rollout.rows, rollout.state, rollout.status))
        pixels, rows = net.policy.pixels.split(rows, TORCH)
        trainable, rewards = self.to_device(batch.trainable), self.to_device(reward)
        # The critic also learns where an agent waits, since a rollout may end there.
        waiting = status == WAITING
        valued = trainable | waiting[:-1]
        indices, valued_indices = (mask.flatten().nonzero()[:, 0] for mask in (trainable, valued))

        def select(values: Tensor, indices: Tensor = indices) -> Tensor:
            return values.flatten(0, 2).index_select(0, indices)

        if settings.normalise_observations:
            subset = indices[self._shuffle(len(indices), 1 + len(indices) // _NORMALISER_ROWS)[0]]
            net.update_normaliser(select(rows, subset))
            net.states.update(select(state, subset * state.shape[2] // rows.shape[2]))
            if pixels is not None:
                net.update_image_normalisers(pixels.flatten(0, 2), subset)
        if settings.normalise_rewards:
            net.rewards.update(select(rewards, valued_indices)[:, None])
            rewards = rewards * net.rewards.scale[0]

        features, present = net.features(rows), status != ABSENT
        state = net.states.normalise(state).clamp_(-NORMALISED_CLIP, NORMALISED_CLIP)
        seen = features + _WAITING_SHIFT * waiting[..., None] if waiting.any() else features
        samples = net.critic.samples(*(t.flatten(0, 1) for t in (seen, state, present)))
        if pixels is not None:
            samples = net.policy.pixels.join(pixels.reshape(len(samples), -1), samples, TORCH)
        values = net.values.denormalise(self._values(samples, present)).view_as(status)
        gae = advantages(rewards, values, status, gamma=ppo.gamma, lam=ppo.gae_lambda)
        returns, gae = gae + values[:-1], select(gae)
        if settings.normalise_values:
            net.values.update(select(returns, valued_indices)[:, None])

        features, dist, policy = select(features), self.distribution, net.policy
        types = policy.one_hot_types(features).argmax(1) if policy.n_types > 1 else indices * 0
        masks = self.to_device(dist.options[:, : None if dist.masked else 0])[types]
        if rollout.masks.size:
            masks &= select(self.to_device(rollout.masks))
        policy_batch = PolicyBatch(
            features=policy.pixels.join(
                None if pixels is None else select(pixels), features, TORCH
            ),
            masks=masks,
            continuous=self.to_device(dist.continuous)[types],
            actions=select(self.to_device(rollout.actions)),
            old_log_probs=select(self.to_device(rollout.log_probabilities)),
            advantages=(gae - gae.mean()) / (gae.std(correction=0) + 1e-8),
        )
        mask = valued.view(-1, status.numel() // len(samples))
        kept = mask.any(1).nonzero()[:, 0]
        targets = net.values.normalise(returns).view_as(mask)
        return policy_batch, samples.index_select(0, kept), targets[kept], mask[kept].float()

    def to_device(self, array: Array) -> Tensor:
        return torch.as_tensor(array, device=self._config.device)

    def _steps(self, rate: float) -> HostSteps | DeviceSteps:
        """Returns what takes one update's gradient steps. On a GPU, none makes the host wait."""
        kl_stop, device, optimizer = self._config.ppo.kl_stop, self._config.device, self.optimizer
        if device == "cpu":
            return HostSteps(lambda loss: self.optimizer_step(loss, rate), kl_stop)
        device_rate, optimizer.last_rate = torch.full((), rate, device=device), rate

        def step(loss: Tensor) -> Tensor:
            self.net.zero_grad()
            loss.backward()
            skipped = optimizer.step_on_device(device_rate)
            self._limit_noise()
            return skipped

        return DeviceSteps(step, kl_stop, optimizer, self.net.policy_parameters().values())

    def _limit_noise(self) -> None:
        # Actions are clipped, so the entropy bonus could raise the noise for ever at no cost.
        if self.distribution.continuous.size:
            initial = math.log(self._config.net.initial_noise)
            self.net.log_noise.data.clamp_(min(initial, _MIN_LOG_STD), max(initial, 0))

    def _values(self, samples: Tensor, present: Tensor) -> Tensor:
        """Runs the critic on the samples in which an agent is present, and gives the others 0."""
        present = present.view(len(samples), -1)
        values = samples.new_zeros(present.shape, dtype=torch.float32)
        pixels = self.net.policy.pixels.size * present.shape[1]
        size = min(_VALUE_CHUNK, 1 + _VALUE_CHUNK_PIXELS // max(1, pixels))
        for chunk in present.any(1).nonzero()[:, 0].split(size):
            values[chunk] = self.net.critic(samples.index_select(0, chunk))
        return values

    def _shuffle(self, count: int, parts: int) -> Sequence[Tensor]:
        return shuffled(count, parts, self._shuffler, self._config.device)
