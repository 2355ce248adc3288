"""Volley trains game-playing agents on one fleet of actors, dispatchers, a worker and a learner.

The public interface is the `volley` command. Modules of this package are internal.
"""

from importlib.metadata import version

__version__ = version("volley-rl")
__all__ = ["__version__"]
