"""What the command line and the dashboard ask of MAPPO."""

from typer import Typer

commands = Typer()
