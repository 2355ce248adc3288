"""Episodes as pictures: an env's `Scene`s, or the pixels that a user's env renders."""

import io
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass

import numpy as np
from PIL import Image, ImageDraw

from volley.envs import catalog
from volley.envs.catalog import Env
from volley.envs.episodes import Driver, Score
from volley.envs.frame import Envs
from volley.envs.scene import Scene
from volley.errors import BadInput

MOST_SHOTS = 600  # of an episode
_MOST_FILMS, _ENOUGH_SHOTS = 5, 100  # in a GIF
_AREA = 400 * 400  # pixels of a picture
_LONGEST_SIDE = 1000
_OVERSAMPLING = 2  # Pillow draws hard edges
_SHORTEST_MS, _LAST_MS = 20, 700  # browsers slow down a GIF whose frames are shorter


@dataclass(frozen=True)
class Photo:
    image: Image.Image
    seconds: float


Shot = Scene | Photo


@dataclass(frozen=True)
class Film:
    shots: list[Shot]  # the start, and one after each step
    returns: list[float]  # for each agent, up to each shot
    measures: dict[str, float]
    whole: bool  # whether the episode ended within `MOST_SHOTS`


def film(env: Env, driver: Driver, seed: int) -> Film:
    rendering = getattr(catalog.family(env), "rendering", lambda env: env)
    with closing(catalog.make(rendering(env), 1, seed)) as envs:
        return film_in(envs, driver, seed)


def film_in(envs: Envs, driver: Driver, seed: int) -> Film:
    """`envs` is a batch of one."""
    envs.reset([seed])
    score, shots, returns = Score(envs), [_shot(envs)], [0.0]
    while score.going[0] and len(shots) < MOST_SHOTS:
        envs.step(driver(envs))
        score.count()
        shots.append(_shot(envs))
        returns.append(float(score.episodes(1).measures["return"][0]))
    measures = {name: float(values[0]) for name, values in score.episodes(1).measures.items()}
    return Film(shots, returns, measures, not score.going[0])


def _shot(envs: Envs) -> Shot:
    if scene := envs.scene(0):
        return scene
    if not (rendered := envs.picture(0) if hasattr(envs, "picture") else None):
        raise BadInput(
            "This env draws nothing. Its render() must return an RGB array when its factory is "
            'given render_mode="rgb_array".'
        )
    image = Image.fromarray(rendered[0])
    image.thumbnail(_size(*image.size))
    return Photo(image, rendered[1])


def _size(width: float, height: float) -> tuple[int, int]:
    scale = min((_AREA / (width * height)) ** 0.5, _LONGEST_SIDE / max(width, height))
    return max(1, round(width * scale)), max(1, round(height * scale))


def draw(scene: Scene) -> Image.Image:
    left, bottom, right, top = scene.view
    width, height = (_OVERSAMPLING * side for side in _size(right - left, top - bottom))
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


def animate(env: Env, driver: Driver, seeds: Sequence[int]) -> bytes:
    """A GIF of the first episode, and of more while it is short."""
    films: list[Film] = []
    for seed in seeds[:_MOST_FILMS]:
        films.append(film(env, driver, seed))
        if sum(len(one.shots) for one in films) >= _ENOUGH_SHOTS:
            break
    return gif(films)


def gif(films: Iterable[Film]) -> bytes:
    """One after another, with a pause at the end of each."""
    images, durations = zip(*_frames(films), strict=True)
    file = io.BytesIO()
    rest = [image.resize(images[0].size) for image in images[1:]]
    images[0].save(file, "GIF", save_all=True, append_images=rest, duration=durations, loop=0)
    return file.getvalue()


def _frames(films: Iterable[Film]) -> Iterator[tuple[Image.Image, int]]:
    for one in films:
        for number, shot in enumerate(one.shots, 1):
            image = shot.image if isinstance(shot, Photo) else draw(shot)
            least = _LAST_MS if number == len(one.shots) else _SHORTEST_MS
            yield (
                image.quantize(method=Image.Quantize.MAXCOVERAGE),
                max(least, round(1000 * shot.seconds)),
            )
