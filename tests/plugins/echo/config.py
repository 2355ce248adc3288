from volley.config.schema import RunConfig


class Config(RunConfig):
    """It has no models, so no worker starts."""

    crash: bool = False
