from volley.mappo.config import Config

__all__ = ["Config"]
