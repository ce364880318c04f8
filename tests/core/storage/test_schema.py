"""Files with a valid checksum and the wrong content, in each format and of every kind."""

import copy
import re
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import glassfit
from glassfit import GlassfitError
from glassfit.core.storage import container, schema

TESTS = Path(__file__).parents[2]
RELEASED = sorted([*TESTS.glob("saved/*.glassfit"), *TESTS.glob("released/format-1/*.glassfit")])
# One of each shape of file is enough to alter in every way.
ALTERED = [path for path in RELEASED if not re.search("-(two|log|odds|errors)$", path.stem)]
ALTERED.remove(TESTS / "saved" / "descent.glassfit")  # its x may have any shape


def contents_of(path):
    with container.opened(path) as contents:
        return contents


def in_format(version, path, folder):
    if version > 1:
        glassfit.save(glassfit.load(path), path := folder / "current.glassfit")
    return contents_of(path)


def opens(contents, folder):
    container.write(contents, folder / "altered.glassfit")
    try:
        glassfit.load(folder / "altered.glassfit")
    except GlassfitError as error:
        return "is damaged" not in str(error)
    return True


def nodes(node, path=""):
    """Every JSON object in a file's content, with the way to it."""
    if isinstance(node, dict):
        yield path, node
    if isinstance(node, dict | list):
        pair = isinstance(node, list) and len(node) == 2 and isinstance(node[0], str)
        for key, item in node.items() if isinstance(node, dict) else enumerate(node):
            yield from nodes(item, f"{path}/{node[0] if pair else key}")


def reshaped(array):
    yield array[None]
    yield from (array.take(range(size - 1), axis) for axis, size in enumerate(array.shape) if size)


# Lists of figures that no other field counts, so that a shorter one is as good a record.
FREE_LENGTH = "residuals|roc|calibration|dependent|flagged|estimated|trace|mse_path|/labels_?$"


@pytest.mark.parametrize("version", [1, 2])
@pytest.mark.parametrize("path", ALTERED, ids=lambda path: path.stem)
def test_an_array_of_the_wrong_shape_is_refused(path, version, tmp_path):
    contents, accepted = in_format(version, path, tmp_path), []
    assert opens(contents, tmp_path)
    places = {
        re.sub(r"/\d+", "", w): n["array"] for w, n in nodes(contents.content) if "array" in n
    }
    for where, name in places.items():
        for array in reshaped(contents.arrays[name]):
            altered = contents._replace(arrays=contents.arrays | {name: np.array(array, order="C")})
            free = array.ndim == contents.arrays[name].ndim and re.search(FREE_LENGTH, where)
            # Nothing counts the groups by risk that are drawn, but the task counts their points.
            fewer_groups = array.shape[1:] == contents.arrays[name].shape[1:]
            free = free or (where.endswith("assessment/curves") and fewer_groups)
            if not free and opens(altered, tmp_path):
                accepted.append((where, contents.arrays[name].shape, array.shape))
    assert not accepted, accepted


@pytest.mark.parametrize(
    ("name", "kind", "field", "value"),
    [
        ("linear-errors", "amount", "column", "no such column"),
        ("linear-errors", "amount", "column", "city"),
        ("linear-errors", "amount", "low", 1e9),
        ("linear-errors", "levels", "reference", 99),
        ("linear-errors", "whole-numbers", "commonest", 4),
        ("linear-errors", "table-model", "intervals", None),
        ("linear-two", "classification", "positive", 2),
        ("linear-two", "model", "link", {"record": "softmax"}),
        ("spline-log", "log", "smearing", {"float": "nan"}),
        ("perceptron-two", "threshold", "confidence", 1.5),
        ("knn-two", "neighbors", "n_neighbors", 0),
    ],
)
def test_a_value_out_of_range_is_refused(name, kind, field, value, tmp_path):
    contents = in_format(2, TESTS / "released" / "format-1" / f"{name}.glassfit", tmp_path)
    next(node for _, node in nodes(contents.content) if node.get("record") == kind)[field] = value
    assert not opens(contents, tmp_path)


@pytest.mark.parametrize("version", [1, 2])
@pytest.mark.parametrize("name", ["table-spline", "ridge", "mlp-classifier", "q-learning"])
def test_an_unknown_field_in_any_record_is_refused_as_newer(name, version, tmp_path):
    contents = in_format(version, TESTS / "saved" / f"{name}.glassfit", tmp_path)
    tag = "object" if version == 1 else "record"
    for place in range(sum(tag in node for _, node in nodes(contents.content))):
        content = copy.deepcopy(contents.content)
        node = [node for _, node in nodes(content) if tag in node][place]
        if version == 1:
            node["object"][1]["dict"].append(["novelty", 1])
        else:
            node["novelty"] = 1
        container.write(contents._replace(content=content), tmp_path / "newer")
        with pytest.raises(GlassfitError, match=r'newer release: it has the .* "novelty"'):
            glassfit.load(tmp_path / "newer")


@pytest.mark.parametrize("whole_machine", [False, True])
def test_format_1_opens_whatever_byte_order_its_arrays_had(whole_machine, tmp_path):
    path = TESTS / "saved" / "knn-classifier.glassfit"
    contents = contents_of(path)
    swapped = list(contents.arrays) if whole_machine else list(contents.arrays)[-1:]
    big = {name: a.astype(a.dtype.newbyteorder(">")) for name, a in contents.arrays.items()}
    arrays = contents.arrays | {name: big[name] for name in swapped}
    container.write(contents._replace(arrays=arrays), tmp_path / "big")
    assert contents_of(tmp_path / "big").sha256 != contents.sha256
    rows = np.eye(4)
    assert_array_equal(*(glassfit.load(p).predict(rows) for p in (tmp_path / "big", path)))


def test_big_endian_labels_are_saved_and_opened(reopened):
    model = glassfit.LogisticRegression(C=1).fit([[0], [1]], np.array([3, 7], dtype=">i4"))
    assert list(reopened(model).predict([[0], [1]])) == [3, 7]


def test_every_kind_is_in_some_released_file_and_no_file_names_code(tmp_path):
    found = set()
    for path in RELEASED:
        for _, node in nodes(in_format(2, path, tmp_path).content):
            found |= {node.get("record")}
            assert not [key for key in node if "record" in node and key != key.strip("_")]
    assert set(schema.CLASSES) - found == set()
