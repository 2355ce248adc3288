from volley.config.schema import RunConfig


class Config(RunConfig):
    pass
