from volley.mappo.model import models

__all__ = ["models"]
