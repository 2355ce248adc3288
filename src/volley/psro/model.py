"""With the PPO oracle, the worker serves the response that is being trained."""

from volley.plugin import Model
from volley.psro.config import Config


def models(config: Config) -> dict[str, Model]:
    if not config.signatures():
        return {}
    from volley.ppo import model

    return model.models(config.neural())
