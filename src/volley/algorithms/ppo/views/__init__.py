"""Serves the dashboard's Replay tab, which plays episodes for any algorithm that acts in an env."""

import base64
import io
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Annotated

import numpy as np
from pydantic import Field

from volley.envs.render import ImageFrame, Recording, RenderedFrame
from volley.envs.scene import Scene
from volley.errors import BadInput
from volley.plugin import Views
from volley.store.run import RunFolder
from volley.store.weights import WeightStore, find_weights

_STATIC = Path(__file__).with_name("static")
_MAX_VERSIONS = 40  # The tab offers at most this many to choose from.


@dataclass(frozen=True)
class Jpeg:
    """Carries a frame that the env rendered to the page, in base64, with how long to show it."""

    jpeg: str
    seconds: float


@dataclass(frozen=True)
class Captioned:
    """Pairs a recording with what it shows, such as its task."""

    recording: Recording
    caption: str


@dataclass(frozen=True)
class Episode:
    """Carries an episode to the page. It is not `complete` if it was too long to record whole."""

    version: int
    frames: list[Scene | Jpeg]
    returns: list[float]
    metrics: dict[str, float]
    complete: bool
    caption: str


def replay_views(record_episode: Callable[[RunFolder, int, int], Recording | Captioned]) -> Views:
    """Returns the Replay tab. `record_episode` takes the run, a weights version and a seed."""

    def episode(
        run: RunFolder, seed: Annotated[int, Field(ge=0, lt=1 << 32)], version: int = 0
    ) -> Episode:
        """Plays one episode. Version 0 means the latest."""
        if version and version not in WeightStore(run).versions():
            raise BadInput(f"Version {version} is no longer kept. Choose another.")
        version = version or find_weights(str(run))[1]
        found = record_episode(run, version, seed)
        clip, caption = (
            (found, "") if isinstance(found, Recording) else (found.recording, found.caption)
        )
        frames = [_encode(frame) for frame in clip.frames]
        return Episode(version, frames, clip.returns, clip.metrics, clip.complete, caption)

    return Views(_STATIC, {"replay": "Replay"}, {"versions": _versions}, {"episode": episode})


def _versions(run: RunFolder) -> list[int]:
    """Returns the first version that is kept, and later ones at even intervals."""
    versions = list(WeightStore(run).versions())
    return versions[:: 1 + len(versions) // _MAX_VERSIONS]


def _encode(frame: RenderedFrame) -> Scene | Jpeg:
    """Makes a frame small enough to send, by compressing an image or rounding a scene's points."""
    if isinstance(frame, ImageFrame):
        frame.image.save(file := io.BytesIO(), "JPEG", quality=80)
        return Jpeg(base64.b64encode(file.getvalue()).decode(), frame.seconds)
    marks = [replace(m, points=np.array(m.points, float).round(3).tolist()) for m in frame.marks]
    return replace(frame, marks=marks)
