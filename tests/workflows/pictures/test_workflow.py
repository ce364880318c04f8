import io
import os
import re
import shutil
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from PIL import Image

import glassfit
from glassfit.workflows.pictures import convnet
from glassfit.workflows.pictures.decoding import decode


@pytest.fixture
def learned(monkeypatch):
    """The pictures of each training run, which is cut short."""
    runs, fit = [], convnet.Squares.fit
    monkeypatch.setattr(convnet, "MOST_EPOCHS", 1)
    monkeypatch.setattr(convnet.Squares, "fit", lambda *given: runs.append(given[1]) or fit(*given))
    return runs


def messages(result, code):
    return " ".join(one["message"] for one in result["findings"] if one["code"] == code)


def test_train_and_val_are_not_taken_for_classes(model, patches):
    result = model.result
    assert (result["classes"], result["rows"]) == (["blue", "green", "red"], 30)
    assert result["test"]["accuracy"] == pytest.approx(
        {"value": 1, "lower": 0.025 ** (1 / 15), "upper": 1}
    )
    later = model.evaluate(patches / "val")
    assert later["log_loss"] == pytest.approx(result["test"]["log_loss"], abs=1e-5)
    assert model.certificate.proved


def test_the_evidence_lies_on_the_patch(model, patches):
    for path in (patches / "val/red").iterdir():
        pixels = decode(path)
        evidence = model._found.classifier.evidence(pixels, 2)
        row, column = np.unravel_index(evidence.argmax(), evidence.shape)
        assert pixels[2 * row, 2 * column].tolist() == [220, 40, 30]


def test_each_showing_of_a_picture_differs():
    images = np.random.default_rng(0).random((1, 16, 16, 3), dtype=np.float32).repeat(8, axis=0)
    seen = []

    class Watched(convnet.Augmented):
        def _augment(self, batch, random):
            seen.extend(shown := super()._augment(batch, random))
            return shown

    with pytest.warns(glassfit.GlassfitWarning):
        Watched((2,), (), max_iter=2, random_state=0).fit(images, [0, 1] * 4)
    assert len({image.tobytes() for image in seen}) == 16


def test_predict_keeps_a_row_for_a_broken_file(cli, model, patches):
    model.save("m.glassfit")
    shutil.copytree(patches / "val", "new")
    Path("new/=cut.jpg").write_bytes(b"")
    Path("new/.DS_Store").write_bytes(b"x")
    shutil.copy("new/red/0.png", os.fsdecode(b"new/red/caf\xe9.PNG"))
    run = cli("predict", "m.glassfit", "new")
    rows = pl.read_csv(io.StringIO(run.out))
    assert rows.row(0)[:2] == ("'=cut.jpg", None)
    assert "not a picture" in rows["caution"][0]
    assert '"=cut.jpg"' in run.err
    assert [name.split("/")[0] for name in rows["file"][1:]] == rows["prediction"][1:].to_list()
    with pytest.warns(glassfit.GlassfitWarning, match="cut.jpg"):
        same = glassfit.load("m.glassfit").predict("new")
    assert same["probability_red"].to_list() == pytest.approx(rows["probability_red"].to_list())
    for name in ("p.xlsx", "p.parquet"):
        assert cli("predict", "m.glassfit", "new", "--out", name).code == 0
        assert len(glassfit.read_table(name)) == 17


@pytest.mark.usefixtures("learned")
def test_a_messy_folder_is_named_and_fitted(cli, drawn, tmp_path):
    folder = drawn(tmp_path / "shots", 6)
    (folder / "red").rename(folder / "<i>red")
    for litter in (".DS_Store", "blue/._0.png", "blue/Thumbs.db", "__MACOSX/blue/0.png"):
        (folder / litter).parent.mkdir(parents=True, exist_ok=True)
        (folder / litter).write_bytes(b"x")
    (folder / "blue/cut.jpg").write_bytes(b"\xff\xd8\xff")
    (folder / "blue/notes.txt").write_text("x")
    (folder / "blue/loop").symlink_to(folder)
    shutil.copy(folder / "blue/0.png", folder / "loose.png")
    shutil.copy(folder / "blue/1.png", folder / "green/twin.png")
    result = cli("fit", "shots/", "--json").json
    assert (result["classes"], result["rows"]) == (["<i>red", "blue", "green"], 17)
    assert messages(result, "unreadable").startswith('"blue/cut.jpg" ')
    assert messages(result, "not_pictures").endswith(': "blue/notes.txt".')
    assert "loose.png" in messages(result, "unlabelled")
    assert '"blue/1.png" and "green/twin.png"' in messages(result, "conflicting_labels")
    for shared in map(Path, ("shots.html", "shots.glassfit")):
        assert not re.search(rb"image/jpeg|picture-example|\w\.(png|jpg|txt)", shared.read_bytes())
    assert cli("fit", "shots/", "--out", "shots/blue/0.png").code == 2
    assert cli("fit", "shots/", "--gallery").code == 0
    page = Path("shots.html").read_text()
    assert page.count('src="data:image/jpeg') == 2 * result["test"]["rows"]
    assert "<i>red" not in page


@pytest.mark.parametrize("seed", range(3))
def test_copies_stay_on_one_side(drawn, tmp_path, learned, seed):
    for path in list(drawn(tmp_path, 5).rglob("*.png")):
        Image.fromarray(decode(path) + 1).save(path.with_suffix(".bmp"))
    result = glassfit.fit(tmp_path, seed=seed).result
    first, final = learned
    assert (len(first), result["test"]["rows"], len(final)) == (24, 3, 30)
    gaps = np.abs(first[:, None].astype(int) - first).max(axis=(2, 3, 4))
    assert ((gaps <= 1).sum(axis=1) == 2).all()


@pytest.mark.usefixtures("learned")
def test_a_test_picture_that_was_learned_from_is_not_scored(drawn, tmp_path):
    train, test = drawn(tmp_path / "a", 4), drawn(tmp_path / "b", 2, seed=1)
    shutil.copy(train / "red/0.png", test / "red/seen.png")
    result = glassfit.fit(train, test=test).result
    assert (result["rows"], result["test"]["rows"]) == (12, 6)
    assert "b/red/seen.png" in messages(result, "duplicates")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("fit all/train/red", "no classes"),
        ("fit few", 'fewer in "blue" and "red"'),
        ("fit one", "only one class"),
        ("fit all/train --test all/train", "No picture is left"),
        ("fit all --test all/val", "its own test pictures"),
        ("fit few --folds 3", 'not "folds"'),
        ("fit few --sheet 1", 'not "sheet"'),
        ("fit t.csv", "--target"),
        ("fit t.csv --target y --pretrained", "folder of pictures"),
        ("predict m t.csv", "no pictures in t.csv"),
        ("predict m nowhere", "no file or folder"),
        ("predict m few --reasons 2", "no option that is for tables"),
        ("evaluate m odd", 'have "pink"'),
        ("explain m", "model of pictures"),
    ],
)
def test_bad_input_gets_one_message(cli, model, patches, drawn, tmp_path, arguments, message):
    model.save("m")
    Path("all").symlink_to(patches)
    Path("t.csv").write_text("x,y\n1,2\n")
    drawn(tmp_path / "few", 2, classes=["blue", "red"])
    shutil.copytree(drawn(tmp_path / "one", 3, classes=["red"]) / "red", "odd/pink")
    run = cli(*arguments.split())
    assert (run.code, run.out) == (2, "")
    assert message in run.err
