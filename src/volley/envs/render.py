"""Renders episodes for GIFs and the dashboard, from an env's `Scene`s or from its own pixels."""

import io
from collections.abc import Iterable, Sequence
from contextlib import closing
from dataclasses import dataclass

import numpy as np
from PIL import Image, ImageDraw

from volley.envs import catalog
from volley.envs.catalog import EnvConfig
from volley.envs.episodes import BatchPolicy, EpisodeTracker, start_episodes
from volley.envs.scene import Scene
from volley.envs.vector import VectorEnv
from volley.errors import BadInput

_MAX_FRAMES = 600  # of one episode
_MAX_GIF_EPISODES, _ENOUGH_GIF_FRAMES = 5, 100
_AREA = 400 * 400  # pixels in a frame
_MAX_SIDE = 1000
_OVERSAMPLING = 2  # Pillow does no anti-aliasing.
_MIN_FRAME_MS, _LAST_FRAME_MS = 20, 700  # Browsers slow down a GIF whose frames are shorter.


@dataclass(frozen=True)
class ImageFrame:
    """Holds a frame that the env rendered as pixels, and how long to show it."""

    image: Image.Image
    seconds: float


RenderedFrame = Scene | ImageFrame


@dataclass(frozen=True)
class Recording:
    """Holds one rendered episode: its frames, returns and metrics."""

    frames: list[RenderedFrame]  # the start, and one after each step
    returns: list[float]  # the mean over agents, up to each frame
    metrics: dict[str, float]
    complete: bool  # whether the episode ended within `_MAX_FRAMES`


def render_episode(env: EnvConfig, policy: BatchPolicy, seed: int) -> Recording:
    """Makes the env, and renders the episode of one seed."""
    rendering = getattr(catalog.env_module(env), "rendering", lambda env: env)
    with closing(catalog.make(rendering(env), 1, seed)) as envs:
        return render_episode_in(envs, policy, seed)


def render_episode_in(envs: VectorEnv, policy: BatchPolicy, seed: int) -> Recording:
    """Renders the episode of one seed in an existing vector of one env."""
    start_episodes(envs, policy, [seed])
    tracker, frames, returns = EpisodeTracker(envs), [_capture(envs)], [0.0]
    while tracker.running[0] and len(frames) < _MAX_FRAMES:
        envs.step(policy(envs))
        tracker.record_step()
        frames.append(_capture(envs))
        returns.append(float(tracker.results(1).metrics["return"][0]))
    metrics = {name: float(values[0]) for name, values in tracker.results(1).metrics.items()}
    return Recording(frames, returns, metrics, not tracker.running[0])


def _capture(envs: VectorEnv) -> RenderedFrame:
    if scene := envs.scene(0):
        return scene
    if not (rendered := envs.render_image(0)):
        raise BadInput(
            "This env draws nothing. Its render() must return an RGB array when its factory is "
            'given render_mode="rgb_array".'
        )
    image = Image.fromarray(rendered[0])
    image.thumbnail(_image_size(*image.size))
    return ImageFrame(image, rendered[1])


def _image_size(width: float, height: float) -> tuple[int, int]:
    """Returns a frame's size in pixels, for a drawing with these proportions."""
    scale = min((_AREA / (width * height)) ** 0.5, _MAX_SIDE / max(width, height))
    return max(1, round(width * scale)), max(1, round(height * scale))


def draw_scene(scene: Scene) -> Image.Image:
    """Rasterises a scene into an RGB image."""
    left, bottom, right, top = scene.view
    width, height = (_OVERSAMPLING * side for side in _image_size(right - left, top - bottom))
    image, scale = Image.new("RGB", (width, height), "white"), width / (right - left)
    pen = ImageDraw.Draw(image, "RGBA")
    for mark in scene.marks:
        points = ((np.reshape(mark.points, (-1, 2)) - (left, top)) * (scale, -scale)).tolist()
        if mark.shape == "discs":
            for point in points:
                pen.circle(point, mark.size * scale, mark.colour)
        elif mark.shape == "line":
            pen.line(points, mark.colour, max(_OVERSAMPLING, round(mark.size * scale)))
        else:
            pen.polygon(points, mark.colour)
    return image.reduce(_OVERSAMPLING)


def render_gif(env: EnvConfig, policy: BatchPolicy, seeds: Sequence[int]) -> bytes:
    """Returns a GIF of the first seed's episode, and of further ones while the GIF is short."""
    recordings: list[Recording] = []
    for seed in seeds[:_MAX_GIF_EPISODES]:
        recordings.append(render_episode(env, policy, seed))
        if sum(len(recording.frames) for recording in recordings) >= _ENOUGH_GIF_FRAMES:
            break
    return encode_gif(recordings)


def encode_gif(recordings: Iterable[Recording]) -> bytes:
    """Returns a GIF of the episodes one after another, with a pause at the end of each."""
    images, durations = [], []
    for recording in recordings:
        for frame in recording.frames:
            image = frame.image if isinstance(frame, ImageFrame) else draw_scene(frame)
            images.append(image.quantize(method=Image.Quantize.MAXCOVERAGE))
            durations.append(max(_MIN_FRAME_MS, round(1000 * frame.seconds)))
        durations[-1] = max(_LAST_FRAME_MS, durations[-1])
    file = io.BytesIO()
    rest = [image.resize(images[0].size) for image in images[1:]]
    images[0].save(file, "GIF", save_all=True, append_images=rest, duration=durations, loop=0)
    return file.getvalue()
