"""Defines AlphaZero's settings and their ranges. `docs/configuration.md` says what each does."""

import json
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, ClassVar, Literal, Self

from numpy.typing import NDArray
from pydantic import Field, JsonValue, field_validator

from volley.algorithms.alphazero.experience import (
    GameShape,
    built_in_shape,
    record_dtype,
    sample_dtype,
)
from volley.errors import BadInput
from volley.games import catalog
from volley.games.rules import Rules
from volley.plugin import ConfigSection, MemoryNeeds, RowSpec, RunConfig, Signature

MODEL = "net"
HIDDEN_UNITS = 64  # This is the width of the built-in net's hidden layer.
_EDGE_BYTES = 20  # This allows for the kept subtree, and for arenas that double their capacity.
_PYTHON_NODE_BYTES = 1000  # This is a guess at what a Python game's position takes.
_MAX_LEAVES = 8  # The engine's self-play puts at most this many leaves of one game in a batch.


class NetConfig(ConfigSection):
    """Sets the size and block type that the net starts with, or names the user's own module."""

    blocks: int = Field(default=2, ge=1, le=40)
    channels: int = Field(default=32, ge=16, le=512, multiple_of=16)
    block: Literal["full", "light"] = "light"
    global_pooling: bool = True
    factory: str = ""
    arguments: dict[str, JsonValue] = Field(default_factory=dict)

    @property
    def block_matrices(self) -> int:
        """Returns how many `[channels, channels]` matrices of weights a block has."""
        return 9 + (9 if self.block == "full" else 1) + self.global_pooling

    def at_least(self, blocks: int, channels: int) -> Self:
        """Returns the smallest net that holds both this one and one of that size."""
        if self.factory:  # Volley cannot grow the user's own net.
            return self
        larger = {"blocks": max(blocks, self.blocks), "channels": max(channels, self.channels)}
        return self.model_copy(update=larger)


class SearchConfig(ConfigSection):
    """Tunes the MCTS of self-play and how its games open, in the `search` section."""

    simulations: int = Field(default=16, ge=2, le=20_000)
    candidates: int = Field(default=6, ge=2, le=100)
    q_scale: float = Field(default=1.2, gt=0, le=100)
    puct: float = Field(default=0.4, gt=0, le=100)
    reuse_tree: bool = True
    full_share: float = Field(default=0.4, gt=0, le=1)
    fast_simulations: int = Field(default=4, ge=2, le=20_000)
    random_moves: int = Field(default=2, ge=0, le=50)
    varied_moves: int = Field(default=2, ge=0, le=100)
    opening_temperature: float = Field(default=4.0, gt=0, le=100)
    exact_endgame: bool = True


class TrainConfig(ConfigSection):
    """Configures the optimiser, the schedule and the loss, in the `train` section."""

    optimizer: Literal["muon", "adamw"] = "muon"
    learning_rate: float = Field(default=0.004, gt=0, le=1)
    final_rate_share: float = Field(default=0.05, gt=0, le=1)
    weight_decay: float = Field(default=0.02, ge=0, le=1)
    batch_size: int = Field(default=128, ge=1, le=1 << 14)
    samples_per_row: float = Field(default=2.0, gt=0, le=1000)
    decay_steps: int = Field(default=2000, ge=1)
    average_steps: int = Field(default=4000, ge=1)
    lookahead: float = Field(default=0.95, ge=0, le=1)
    outcome_share: float = Field(default=0.1, ge=0, le=1)
    value_weight: float = Field(default=2.0, ge=0, le=100)
    ownership_weight: float = Field(default=2.0, ge=0, le=100)


class ReplayConfig(ConfigSection):
    """Sizes the replay buffer and its growth, in the `replay` section."""

    window: int = Field(default=20_000, ge=100, le=100_000_000)
    growth: float = Field(default=0.3, ge=0, le=1)
    max_window: int = Field(default=16_000_000, ge=100, le=100_000_000)


class GrowthConfig(ConfigSection):
    """Sets when the net and the search become larger, in the `growth` section."""

    enabled: bool = True
    first: int = Field(default=120_000_000, ge=1000)
    factor: float = Field(default=2.0, gt=1, le=100)


class RatingConfig(ConfigSection):
    """Sets the share of compute for champion tests and rating games, in the `rating` section."""

    share: float = Field(default=0.05, ge=0, le=0.5)


class Findings(ConfigSection):
    """Records what only the user's code can tell, in the derived section `found`."""

    game: GameShape = GameShape()
    net_bytes: int = 0


class Config(RunConfig):
    """Gathers an AlphaZero run's settings: the game, and a section for each part of training."""

    FIXED: ClassVar[tuple[str, ...]] = (*RunConfig.FIXED, "game", "net", "train.optimizer", "found")
    DERIVED: ClassVar[tuple[str, ...]] = (*RunConfig.DERIVED, "folder", "found")
    OUTDATED_DEFAULTS: ClassVar[Mapping[str, tuple[object, ...]]] = {
        "replay.max_window": (500_000, 4_000_000),
        "train.average_steps": (50,),
        "rating.share": (0.03,),
    }

    game: str = "amazons8"
    folder: str = ""  # The user's modules are looked for here first.
    found: Findings = Findings()
    net: NetConfig = NetConfig()
    search: SearchConfig = SearchConfig()
    train: TrainConfig = TrainConfig()
    replay: ReplayConfig = ReplayConfig()
    growth: GrowthConfig = GrowthConfig()
    rating: RatingConfig = RatingConfig()

    @field_validator("game")
    @classmethod
    def _names_a_game(cls, name: str) -> str:
        catalog.check_name(name)
        return name

    @property
    def rules(self) -> Rules:
        """Returns the game, which may run the user's code."""
        return catalog.load_game(self.game, self.folder)

    @property
    def shape(self) -> GameShape:
        return built_in_shape(self.game) if catalog.is_built_in(self.game) else self.found.game

    def completed(self, folder: Path | None) -> Self:
        """Checks the user's game in random games, and the user's net on positions from them."""
        if self.net.arguments and not self.net.factory:
            raise BadInput("net.arguments are for your own net. Name it in net.factory.")
        has_modules = self.net.factory or catalog.is_users_own(self.game)
        home = str(folder or self.folder or Path.cwd()) if has_modules else ""
        found, config = Findings(), self.model_copy(update={"folder": home})
        if not catalog.is_built_in(self.game):
            found = Findings(game=GameShape.of(catalog.load_checked_game(self.game, home).engine))
        if self.net.factory:
            from volley.algorithms.alphazero.user_net import check_user_net

            net_bytes = check_user_net(config.model_copy(update={"found": found}))
            found = found.model_copy(update={"net_bytes": net_bytes})
        return config.model_copy(update={"found": found})

    def user_code(self) -> list[str]:
        arguments = f" with the arguments {json.dumps(self.net.arguments)}"
        calls = [repr(self.game)] * catalog.is_users_own(self.game)
        calls += [repr(self.net.factory) + arguments] * bool(self.net.factory)
        own = [f"call {call}, looking first in {self.folder or '.'!r}" for call in calls]
        return super().user_code() + own

    def cores_per_actor(self) -> int:
        # A game in Python takes about as long as the net does.
        return super().cores_per_actor() if catalog.is_built_in(self.game) else 3

    def with_net(self, net: NetConfig) -> Self:
        return self.model_copy(update={"net": net})

    def with_net_of(self, weights: Mapping[str, NDArray[Any]]) -> Self:
        """Returns these settings with the size of the net that has those weights."""
        if self.net.factory:
            return self
        blocks = sum(name.endswith(".first.bias") for name in weights)
        size = {"blocks": blocks, "channels": len(weights["stem.bias"])}
        return self.with_net(self.net.model_copy(update=size))

    def signatures(self) -> dict[str, Signature]:
        shape = self.shape
        halves = RowSpec("float16", shape.row_bytes // 2)
        inputs = RowSpec("uint8", shape.row_bytes) if shape.binary else halves
        return {MODEL: Signature(inputs, RowSpec("float16", shape.actions + 1))}

    def memory_needs(self) -> MemoryNeeds:
        game, net, search = self.shape, self.net, self.search
        matrices = net.blocks * net.block_matrices
        trunk = 4 * net.channels * (9 * game.planes + matrices * net.channels)
        heads = 0 if game.policy_planes else 4 * HIDDEN_UNITS * (8 * game.squares + game.actions)
        board = 4 * game.squares * net.channels  # one layer's activations
        legal = min(game.actions, 256) // game.sub_moves**2  # A sub-move has far fewer choices.
        node = _EDGE_BYTES * legal + _PYTHON_NODE_BYTES * (not game.binary)
        policies = 2 * legal * min(game.max_actions, 256)
        return MemoryNeeds(
            weights=self.found.net_bytes or trunk + heads,
            training=self.train.batch_size * board * (2 * net.blocks + 4),
            game=20 * game.row_bytes + node * search.simulations + policies,
            request=min(search.candidates, _MAX_LEAVES) * game.row_bytes,
            net_settings="the size of your net" if net.factory else "net.blocks or net.channels",
            training_settings="train.batch_size",
        )

    def fits(self, games: int, rows: int, sizes: Sequence[int]) -> bool:
        sample, record = sample_dtype(self.shape), record_dtype(self.shape)
        return list(sizes) == [rows * sample.itemsize, games * record.itemsize]

    def check_origin(self, origin: Self) -> None:
        if origin.game != self.game:
            raise BadInput(f"--from: that run plays {origin.game}, and this one {self.game}.")
        if not origin.shape.suits(self.shape):
            raise BadInput(f"--from: {self.game} has changed its sizes since that run.")
        if (origin.net.factory, origin.found.net_bytes) != (self.net.factory, self.found.net_bytes):
            raise BadInput(
                f"--from: that run has another net. Set net.factory to {origin.net.factory!r}, and "
                f"net.arguments to {json.dumps(origin.net.arguments)}."
            )
        if origin.net.blocks > self.net.blocks or origin.net.channels > self.net.channels:
            raise BadInput(
                f"--from: a net can grow but not shrink. Set net.blocks to {origin.net.blocks} "
                f"or more, and net.channels to {origin.net.channels} or more."
            )
        for key in ("block", "global_pooling"):
            if (theirs := getattr(origin.net, key)) != getattr(self.net, key):
                raise BadInput(f"--from: set net.{key} to {str(theirs).lower()}, as in that run.")
