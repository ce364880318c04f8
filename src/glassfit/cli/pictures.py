"""What `fit`, `predict` and `evaluate` do with a folder of pictures."""

from collections.abc import Iterable
from dataclasses import fields
from pathlib import Path
from typing import TYPE_CHECKING, Any

from glassfit.cli import output
from glassfit.diagnostics import GlassfitError
from glassfit.files import refuse_overwrite
from glassfit.fitting.options import FitOptions
from glassfit.tables.options import ReadOptions

if TYPE_CHECKING:
    from glassfit.results import PictureModel


def is_their_model(path: Path) -> bool:
    from glassfit.storage import container

    with container.opened(path) as contents:
        content = contents.content
    return isinstance(content, dict) and content.get("record") == "picture-model"


def fit(
    folder: str,
    outputs: list[Path | None],
    switches: dict[str, bool],
    options: dict[str, Any],
    reading: ReadOptions,
) -> "PictureModel":
    from glassfit import api
    from glassfit.pictures.folders import picture_files

    refuse_overwrite(outputs, picture_files(folder, options["test"]))
    defaults = {option.name: option.default for option in fields(FitOptions)} | vars(ReadOptions())
    asked = (options | vars(reading)).items()
    given = {name: value for name, value in asked if value not in (None, defaults[name], [], {})}
    model: PictureModel = api.fit(folder, **switches, **given)
    return model


def predict(
    model: Path,
    source: str | None,
    out: Path | None,
    prefix: str,
    others: Iterable[object],
    reading: ReadOptions,
) -> None:
    from glassfit import load
    from glassfit.tables.write import writer

    _refuse(model, others, reading, "--out and --prefix")
    output.refuse_overwrite([out], [model])
    table, added = load(model)._predictions(source, prefix)
    writer.write([(table, added)], out)
    output.findings(table.findings)
    if out:
        output.note(f"Wrote {out}.")


def evaluate(
    model: Path, folder: str, json: bool, others: Iterable[object], reading: ReadOptions
) -> None:
    from glassfit import load

    _refuse(model, others, reading, "--json")
    output.show(load(model)._evaluation(folder), json)


def _refuse(model: Path, others: Iterable[object], reading: ReadOptions, taken: str) -> None:
    if reading.flags() or any(value is not None and value is not False for value in others):
        raise GlassfitError(f"{model} is a model of pictures. Give a folder, and only {taken}.")
