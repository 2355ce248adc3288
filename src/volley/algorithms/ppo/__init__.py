"""Implements proximal policy optimisation (Schulman et al., 2017) for MAPPO, continual RL and PSRO.

In an actor, a `RolloutCollector` steps envs and sends each `Rollout` to the learner. There a
`RolloutBuffer` gathers rollouts into a batch, and `PpoTrainer.update` trains on it, with the
advantages of `gae` and the clipped objective of `loss`. `policy` holds the policy's forward pass,
for both numpy and torch, with `pixels` for images and `memory` for the GRU. `encoders` holds the
convolutions or the user's module. `trained`, `onnx_export` and `views` use a policy after training.

Actors import no torch, so neither may `collector`, `config`, `trained` or anything that they use.

An agent's *type* is an index into `spec.kinds`, and its *slot* is an index into `spec.agents`.
"""
