from volley.mappo.actor import group

__all__ = ["group"]
