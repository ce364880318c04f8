import os

import numpy as np
import pytest
from PIL import Image

import glassfit
from glassfit.workflows.pictures import weights

COLOURS = {"blue": (30, 60, 220), "green": (30, 200, 60), "red": (220, 40, 30)}


def draw(folder, count, seed=0, classes=COLOURS, side=16):
    """A patch of the class's colour in some corner of grey noise."""
    random, half = np.random.default_rng(seed), side // 2
    for name in classes:
        (folder / name).mkdir(parents=True)
        for i in range(count):
            pixels = random.integers(70, 180, (side, side, 1), dtype=np.uint8).repeat(3, axis=2)
            top, left = half * random.integers(2, size=2)
            pixels[top : top + half, left : left + half] = COLOURS[name]
            Image.fromarray(pixels).save(folder / name / f"{i}.png")
    return folder


@pytest.fixture(scope="session")
def drawn():
    return draw


@pytest.fixture(scope="session")
def patches(tmp_path_factory):
    folder = tmp_path_factory.mktemp("patches")
    draw(folder / "train", 10)
    draw(folder / "val", 5, seed=1)
    return folder


@pytest.fixture(scope="session")
def model(patches):
    return glassfit.fit(patches)


@pytest.fixture(scope="session")
def published():
    try:
        return weights.tensors()
    except glassfit.GlassfitError as error:
        (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)(str(error))
