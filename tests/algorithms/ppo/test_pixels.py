"""Images: which arrays count as one, how they travel, and what the convolutions learn."""

from contextlib import closing

import numpy as np
import onnxruntime
import pytest
import torch
from gymnasium import spaces

import volley
from net_envs import Dot, config_in, learned, next_rollout
from user_envs import untrained_run
from volley.algorithms.mappo.actor import make_collector
from volley.algorithms.ppo.array_ops import NUMPY
from volley.algorithms.ppo.model import PolicyModel
from volley.algorithms.ppo.pixels import Pixels, convolutions
from volley.algorithms.ppo.update import PpoTrainer
from volley.envs.adapters.images import image_of
from volley.envs.episodes import run_episodes
from volley.errors import BadInput
from volley.inference.backends.cpu import BACKENDS


@pytest.mark.parametrize(
    ("space", "sides", "channels", "uint8", "features"),
    [
        (spaces.Box(0, 1, (10, 10, 4), bool), (10, 10), 4, True, 8 * 8 * 16),
        (spaces.Box(0, 255, (4, 7, 7, 3), np.uint8), (7, 7), 12, True, 5 * 5 * 16),
        (spaces.Box(0, 255, (4, 84, 84), np.uint8), (84, 84), 4, True, 7 * 7 * 64),
        (spaces.Box(0, 255, (210, 160, 3), np.uint8), (210, 160), 3, True, 10 * 7 * 64),
        (spaces.Box(0, 1, (8, 9)), (8, 9), 1, False, 6 * 7 * 16),
        (spaces.Box(-np.inf, np.inf, (6, 9, 9)), (9, 9), 6, False, 7 * 7 * 16),
    ],
)
def test_an_image_is_known_by_its_space(space, sides, channels, uint8, features):
    image = image_of(space, 0)
    assert (image.sides, image.channels, image.uint8) == (sides, channels, uint8)
    assert convolutions(image)[1] == features


def test_stacked_vectors_and_tiny_boards_are_no_images():
    assert not image_of(spaces.Box(-1, 1, (8, 17)), 0)
    assert not image_of(spaces.Box(0, 1, (3, 3, 2), np.int8), 0)


def test_stacked_frames_become_channels():
    frames = np.arange(2 * 5 * 6 * 3).reshape(2, 5, 6, 3)
    pixels = Pixels([image_of(spaces.Box(0, 255, frames.shape, np.uint8), 0)])
    [image] = pixels.channels_last(frames.reshape(1, -1))
    assert (image[0] == np.concatenate(frames, axis=2)).all()


@pytest.mark.parametrize(
    ("arguments", "settings"),
    [
        ({"shape": [2, 40, 44]}, {}),
        ({"dtype": "float32", "flip": True}, {"net.critic": "attention"}),
        ({"dtype": "bool", "shape": [5, 5, 3], "flip": True}, {"net.memory": "gru"}),
    ],
)
@pytest.mark.slow
def test_numpy_torch_and_onnx_agree(arguments, settings, tmp_path, command):
    run = untrained_run(tmp_path, "net_envs:Dot", arguments, settings)
    model, weights = PolicyModel(run.config()), run.load_weights(1)["policy"]
    for rows in model.examples(1), model.examples(5):
        expected = model.module(weights)(torch.tensor(rows))
        for name in "native", "onnx":
            np.testing.assert_allclose(BACKENDS[name](model, weights)(rows), expected, atol=1e-4)
    assert command("export", run, "--format", "onnx", "--out", run / "policy.onnx")[0] == 0
    session, env = onnxruntime.InferenceSession(run / "policy.onnx"), Dot(**arguments)
    seen = env.reset(seed=0)[0]
    inputs = {"observations": np.float32([spaces.flatten(env.observation_space, seen)])}
    inputs |= {"memory": np.zeros((1, 16), "f")} if "net.memory" in settings else {}
    assert session.run(None, inputs)[0].item() == volley.load_policy(tmp_path).act({0: seen})[0]


def test_frames_travel_as_bytes_and_the_other_numbers_exactly():
    config = config_in("net_envs:Dot", {"shape": [4, 84, 84], "flip": True}, {"fleet.games": 2})
    with closing(make_collector(config, 0)) as group:
        rows = next_rollout(group, config, PpoTrainer(config).weights()).parts[0]
    assert len(rows) == 8 * 2 * (4 * 84 * 84 + 4)
    rows = config.signatures()["policy"].inputs.view(rows)
    pixels, flags = config.policy().pixels.split(rows, NUMPY)
    assert (pixels.sum(1) == 255).all() and set(flags.ravel()) == {*np.float32([-0.3, 0.7])}


def test_a_value_that_a_byte_cannot_hold_is_refused():
    with pytest.raises(BadInput, match=r"holds 0\.5, but its space"):
        config_in("net_envs:Dot").policy().rows(np.full((1, 72), 0.5, "f"), np.zeros(1, int))


def test_a_picture_and_a_number_are_learned_together():
    config = config_in("net_envs:Dot", {"shape": [5, 5, 1], "flip": True}, {"fleet.games": 64})
    assert run_episodes(config.env_at(1), learned(config, 24), range(60)).summary()["return"] > 0.8


def test_a_run_that_flattened_its_images_goes_on_doing_so():
    new = config_in("net_envs:Dot")
    saved = new.model_dump()
    del saved["spec"]["images"], saved["net"]["convolutions"]
    old = type(new).model_validate(saved).completed(None)
    assert learned(old, 1).weights["trunk.0.weight"].shape == (6 * 6 * 2, 16)
    with pytest.raises(BadInput, match=r"set net\.convolutions to false"):
        new.check_origin(old)
    config_in("net_envs:Dot", settings={"net.convolutions": False}).check_origin(old)
