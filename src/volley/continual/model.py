"""The worker serves PPO's policy."""

from volley.ppo.model import models

__all__ = ["models"]
