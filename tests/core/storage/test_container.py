import json
import struct

import numpy as np
import pytest
import safetensors.numpy
from numpy.testing import assert_array_equal

from glassfit.core import storage
from glassfit.core.diagnostics import Certificate, GlassfitError
from glassfit.core.files import replacing
from glassfit.core.storage import container


@pytest.fixture
def saved(tmp_path):
    storage.write({"name": "Rome", "weights": np.arange(50.0)}, tmp_path / "model")
    return tmp_path / "model"


@pytest.mark.parametrize(
    "array",
    [
        np.arange(12.0).reshape(3, 4).T,
        np.arange(12, dtype=np.float32)[::2],
        np.array(2.5),
        np.zeros((0, 3)),
        np.array([True, False]),
        np.array(["é", "NA"]),
        np.array(["a", 1], dtype=object),
    ],
)
def test_an_array_comes_back_whole(reopened, array):
    assert_array_equal(reopened(array), array, strict=True)


def test_plain_values_keep_their_types(reopened):
    value = {1: (None, True, -np.inf, 0.1), "float": [{"array": "0"}], "c": Certificate(True, "x")}
    assert reopened(value) == value


def test_what_is_not_data_is_refused(reopened):
    with pytest.raises(GlassfitError, match="function cannot be saved"):
        reopened({"hook": lambda: None})


@pytest.mark.parametrize(
    "damage",
    [
        lambda data: data[:-9],
        lambda data: data[:80],
        lambda data: data[:-1] + b"\x01",
        lambda data: data.replace(b"Rome", b"Lima"),
        lambda data: data.replace(b"sha256", b"sha257"),
    ],
)
def test_damage_is_noticed(saved, damage):
    saved.write_bytes(damage(saved.read_bytes()))
    with pytest.raises(GlassfitError, match="is damaged"):
        storage.read(saved)


@pytest.mark.parametrize(
    "data", [b"", b"size,price\n1,2\n", safetensors.numpy.save({"w": np.ones(2)}, {"format": "pt"})]
)
def test_a_foreign_file_is_named_as_such(saved, data):
    saved.write_bytes(data)
    with pytest.raises(GlassfitError, match="not a glassfit model file"):
        storage.read(saved)


def test_a_newer_format_asks_for_an_upgrade(saved):
    container.write(container.Contents([], {}, storage.FORMAT_VERSION + 1), saved)
    with pytest.raises(GlassfitError, match="Upgrade glassfit"):
        storage.read(saved)


def test_the_file_names_kinds_and_no_import_path(saved):
    storage.write(Certificate(True, "x"), saved)
    data = saved.read_bytes()
    header = json.loads(data[8 : 8 + struct.unpack("<Q", data[:8])[0]])
    assert json.loads(header["__metadata__"]["glassfit"])["content"]["record"] == "certificate"
    assert b"diagnostics" not in data


def test_an_interrupted_write_leaves_the_earlier_file_whole(saved):
    def interrupted():
        with replacing(saved) as scratch:
            scratch.write_bytes(b"half")
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        interrupted()
    assert storage.read(saved)["name"] == "Rome"
    assert list(saved.parent.iterdir()) == [saved]
