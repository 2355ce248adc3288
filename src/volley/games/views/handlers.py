"""Answers the requests of the Play and Review tabs."""

from dataclasses import dataclass
from itertools import islice
from typing import Literal

from volley.errors import BadInput
from volley.games.analysis import Analysis, Analyzer
from volley.games.mistakes import confirm
from volley.games.player_spec import PlayerSpec, parse_player
from volley.games.players import Actions, GameState, Turn, winner_of
from volley.games.trained import RunReader
from volley.games.views.presenter import Presenter
from volley.games.views.responses import (
    AnalysisView,
    Download,
    GameView,
    JudgementView,
    ListedGame,
    Setup,
    Strength,
)
from volley.store.run import RunFolder
from volley.store.weights import WeightStore

PlayerChoice = Literal["latest", "best", "classical", "mcts"] | int
"""A page may ask for the run's own nets and for its game's `Baseline`, and for nothing else."""

_NET_BUDGETS: dict[Strength, str] = {"Gentle": "2", "Casual": "25", "Strong": "400", "Full": "3s"}
_NET_ANALYSIS_BUDGET = "200"
_LISTED_GAMES = 40


@dataclass(frozen=True)
class Handlers:
    """Has a `Handler` in each public method. They get the game from `runs`, which checks trust."""

    runs: RunReader
    presenter: type[Presenter]

    def players(self, run: RunFolder) -> Setup:
        game = self._game_of(run)
        versions = [] if run.config().device == "stub" else list(WeightStore(run).versions())
        return Setup(game.rules.sides, game.layout(), versions, _NET_BUDGETS, game.baseline())

    def game(self, run: RunFolder, moves: list[Actions], start: str | None = None) -> GameView:
        game, positions = self._replay(run, moves, start)
        played, end = list(map(game.move, positions, moves)), positions[-1]
        return GameView(
            boards=list(map(game.board, positions, [None, *played])),
            movers=[position.mover for position in positions],
            texts=[move.text for move in played],
            legal=game.legal(end),
            over=end.result is not None,
            winner=winner_of(end),
            fits_net=game.rules.identity == self.runs.rules(run).identity,
        )

    def self_play(self, run: RunFolder) -> list[ListedGame]:
        """Lists the run's newest games."""
        result = self._game_of(run).result
        return [
            ListedGame(
                label=f"Game {game.number:,}: {result(game.winner)}",
                moves=game.moves,
                note="Self-play stops at a proven result."
                + (f" Random first moves: {game.random_moves}." if game.random_moves else ""),
                winner=game.winner,
            )
            for game in islice(self.runs.newest_games(run), _LISTED_GAMES)
        ]

    def records(self, run: RunFolder, text: str) -> list[ListedGame] | str:
        """Lists the games in a pasted text, or says what is wrong with that text."""
        game = self._game_of(run)
        try:
            return game.records(text)
        except BadInput as error:
            return str(error)

    def download(self, run: RunFolder, game: ListedGame) -> Download:
        """Returns a game as a record that can be pasted again."""
        presenter, positions = self._replay(run, game.moves, game.start)
        return presenter.download(game, positions[0])

    def reply(
        self,
        run: RunFolder,
        moves: list[Actions],
        player: PlayerChoice,
        strength: Strength,
        seed: int,
    ) -> Actions:
        """Returns the opponent's next move."""
        game, (*_, position) = self._replay(run, moves, None)
        if position.result is not None:
            raise BadInput("The game is over.")
        opponent = self._player(run, player, strength).factory(game.rules)()
        return opponent.moves([Turn(position, moves, seed % 2**64)])[0]

    def analyze(
        self, run: RunFolder, moves: list[Actions], player: PlayerChoice, start: str | None = None
    ) -> AnalysisView:
        game, (*_, position) = self._replay(run, moves, start)
        analysis = Analyzer(self._player(run, player, None), game.rules).analyze(position)
        return _analysis_view(game, position, analysis)

    def judge(
        self, run: RunFolder, moves: list[Actions], player: PlayerChoice, start: str | None = None
    ) -> JudgementView:
        """Judges the last of the moves with a deeper search, before the page marks it."""
        if not moves:
            raise BadInput("There is no move to judge.")
        game, (*_, position, _) = self._replay(run, moves, start)
        judged = confirm(Analyzer(self._player(run, player, None), game.rules), position, moves[-1])
        return JudgementView(
            judged.mark, judged.cost, _analysis_view(game, position, judged.before)
        )

    def _game_of(self, run: RunFolder) -> Presenter:
        return self.presenter(self.runs.rules(run))

    def _replay(
        self, run: RunFolder, moves: list[Actions], start: str | None
    ) -> tuple[Presenter, list[GameState]]:
        own = self._game_of(run)
        rules, position = own.read_start(start) if start else (own.rules, own.rules.start())
        game = self.presenter(rules)
        return game, game.positions(position, moves)

    def _player(
        self, run: RunFolder, choice: PlayerChoice, strength: Strength | None
    ) -> PlayerSpec:
        """Returns a player at a strength, or with the budget of an analysis if there is none."""
        baseline = self._game_of(run).baseline()
        if choice == baseline.kind:
            budget = baseline.budgets[strength] if strength else baseline.analysis_budget
            return parse_player(f"{choice}:{budget}", self.runs)
        if isinstance(choice, str) and choice not in ("latest", "best"):
            raise BadInput(f"player: choose latest, best, a version or {baseline.kind}.")
        budget = _NET_BUDGETS[strength] if strength else _NET_ANALYSIS_BUDGET
        # With these slashes, the name can mean neither another kind of player nor another folder.
        return parse_player(f"{run.path.resolve()}/@{choice}:{budget}", self.runs)


def _analysis_view(game: Presenter, position: GameState, analysis: Analysis) -> AnalysisView:
    first_wins = 1 - analysis.win_chance if position.mover else analysis.win_chance
    best = [vars(choice) | vars(game.move(position, choice.move)) for choice in analysis.best]
    return AnalysisView(first_wins, analysis.proven, best, [*analysis.territory.values()])
