"""What the command line and the dashboard ask of AlphaZero."""

from typer import Typer

from volley.alphazero.commands import match
from volley.alphazero.config import MODEL, Config
from volley.plugin import Tensors

commands = Typer()
commands.add_typer(match.commands)


def peer_rate(config: Config, weights: dict[str, Tensors], seconds: float) -> float | None:
    from volley.alphazero.peer import openspiel_rate

    return openspiel_rate(config, weights[MODEL], seconds)
