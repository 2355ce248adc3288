"""What the command line and the dashboard ask of PSRO."""

from typer import Typer

from volley.config.schema import RunConfig
from volley.errors import BadInput
from volley.exports import Export, Order
from volley.plugin import Evaluation
from volley.psro.commands import changing, looking
from volley.store.run import RunFolder
from volley.store.weights import find_weights
from volley.web.views import Views

_psro = Typer(help="Read and edit a population of code policies.", no_args_is_help=True)
_psro.add_typer(looking.commands)
_psro.add_typer(changing.commands)
commands = Typer()
commands.add_typer(_psro, name="psro")


def _check_latest(run: RunFolder, version: int) -> None:
    from volley.fleet.status import read_status

    if version != find_weights(str(run))[1] and not read_status(run).live:
        raise BadInput(f"{run} keeps only its latest population, so leave out @{version}.")


def evaluate(run: RunFolder, version: int, *, named: bool, games: int, seed: int) -> Evaluation:
    from volley.psro.reading import evaluation, overview

    _check_latest(run, version)
    return evaluation.evaluate(overview.population_of(run), games=games, seed=seed)


def export(order: Order) -> Export:
    from volley.psro.reading.overview import population_of
    from volley.psro.reading.standalone import standalone

    if order.format != "python":
        raise BadInput(f"--format {order.format}: a population of programs is exported as python.")
    _check_latest(order.run, order.version)
    source = standalone(population_of(order.run))
    return Export({order.out: source.encode()}, "Its first lines say how to use it.")


def views(config: RunConfig) -> Views:
    from volley.psro.views import population_views

    return population_views()
