"""Find the pictures in a folder, read them on all cores, and say which could not be read."""

import os
import unicodedata
import warnings
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

from glassfit.core.diagnostics import Finding, GlassfitError, counted, quoted
from glassfit.core.files import PathLike
from glassfit.core.progress import progress
from glassfit.core.urls import is_address
from glassfit.numerics.threads import parallel_each
from glassfit.tables.formats.sources import opening
from glassfit.workflows.pictures.decoding import SUFFIXES, Pixels, Unreadable, decode, pillow

T = TypeVar("T")

LITTER = {"__macosx", "@eadir", "$recycle.bin", "thumbs.db", "desktop.ini", "icon\r"}
TESTING = ("test", "testing", "val", "valid", "validation")  # the first that is there assesses
TRAINING = ("train", "training")
MOST_NAMED = 20  # broken files that get a finding each


@dataclass(frozen=True)
class Picture:
    path: Path
    name: str  # its path within the folder that the user gave
    label: str = ""


def located(source: PathLike) -> Path:
    if not isinstance(source, str | os.PathLike) or source == "" or is_address(source):
        raise GlassfitError("Give the name of a folder of pictures.")
    path = Path(os.path.expanduser(source))  # noqa: PTH111  (Path's raises on an unknown user)
    if not path.exists():
        raise GlassfitError(f"There is no file or folder {source}.")
    return path


def holds_pictures(source: PathLike) -> bool:
    root = Path(os.path.expanduser(source))  # noqa: PTH111
    return root.is_dir() and any(path.suffix.lower() in SUFFIXES for path in _walk(root))


def picture_files(*folders: PathLike | None) -> list[Path]:
    """Return the files that are named like pictures, which no output may replace."""
    roots = (Path(os.path.expanduser(folder)).absolute() for folder in folders if folder)  # noqa: PTH111
    return [
        path for root in roots if root.is_dir() for path in _walk(root) if _may_be_picture(path)
    ]


def pictures_in(root: Path) -> tuple[list[Picture], list[Finding]]:
    """Every picture at any depth, or `root` alone if it is a file."""
    files = list(_walk(root)) if root.is_dir() else [root]
    base = root if root.is_dir() else root.parent
    found = [Picture(path, _text(path.relative_to(base).as_posix())) for path in files]
    pictures = [one for one in found if _may_be_picture(one.path)]
    if not pictures:
        raise GlassfitError(f"There are no pictures in {root}.")
    if not (others := [one.name for one in found if not _may_be_picture(one.path)]):
        return pictures, []
    message = f"Passed over, as not named like pictures: {quoted(others)}."
    return pictures, [Finding("not_pictures", (), message)]


def labelled(root: Path) -> tuple[list[Picture], list[Picture], list[Finding]]:
    """The pictures by class: to learn from and, if the folder has `train` and `test`, to assess."""
    pictures, findings = pictures_in(root)
    steps = [one.name.split("/") for one in pictures]
    parts = {path[0].lower() for path in steps if len(path) > 2}
    divided = parts & {*TRAINING} and {p[0].lower() for p in steps if p[1:]} <= {
        *TRAINING,
        *TESTING,
    }
    depth = 1 if divided else 0
    testing = next((name for name in TESTING if name in parts), None) if divided else None
    train: list[Picture] = []
    test: list[Picture] = []
    loose = []
    for one, path in zip(pictures, steps, strict=True):
        if len(path) < depth + 2:
            loose.append(one.name)
        else:
            side = test if path[0].lower() == testing else train
            side.append(Picture(one.path, one.name, path[depth]))
    if not train:
        raise GlassfitError(
            f"The pictures in {root} have no classes. Put each in a subfolder named for its class."
        )
    if loose:
        message = f"Left out, as in no class's subfolder: {quoted(loose)}."
        findings.append(Finding("unlabelled", (), message))
    return train, test, findings


def read_each(pictures: Sequence[Picture], use: Callable[[Pixels], T]) -> list[T | Unreadable]:
    """Apply `use` to each picture's pixels, which are then dropped."""

    def read(picture: Picture) -> T | Unreadable:
        try:
            pixels = decode(picture.path)
        except Unreadable as error:
            return Unreadable(str(error))  # without the traceback, which holds the pixels
        return use(pixels)

    def take(result: T | Unreadable) -> None:
        results.append(result)
        advance(1)

    results: list[T | Unreadable] = []
    pillow()
    with warnings.catch_warnings(), progress("Reading pictures", len(pictures)) as advance:
        warnings.filterwarnings("ignore", module="PIL")  # of odd metadata, and of sizes we check
        parallel_each(read, pictures, take)
    return results


def broken(pictures: Sequence[Picture], results: Sequence[object]) -> list[Finding]:
    """A finding for each file that `read_each` could not read. If it read none, an error."""
    pairs = zip(pictures, results, strict=True)
    failed = [(one.name, result) for one, result in pairs if isinstance(result, Unreadable)]
    messages = [f'"{name}" {error}.' for name, error in failed[:MOST_NAMED]]
    if len(failed) == len(pictures):
        raise GlassfitError(f"No picture could be read. {messages[0]}")
    if rest := [name for name, _ in failed[MOST_NAMED:]]:
        messages.append(f"{counted(len(rest), 'more file')} could not be read: {quoted(rest)}.")
    return [Finding("unreadable", (), message) for message in messages]


def _walk(folder: Path, above: tuple[Path, ...] = ()) -> Iterator[Path]:
    """Yield a folder's files at any depth. Links are followed, unless they lead back up."""
    if (real := folder.resolve()) in above:
        return
    with opening(folder):
        entries = sorted(folder.iterdir())
    for path in entries:
        if path.name.startswith(".") or path.name.lower() in LITTER:
            continue
        if path.is_dir():
            yield from _walk(path, (*above, real))
        elif path.is_file() or not path.exists():  # a dead link is named as unreadable
            yield path


def _may_be_picture(path: Path) -> bool:
    return not path.suffix or path.suffix.lower() in SUFFIXES


def _text(name: str) -> str:
    """macOS parts accents from their letters, and a name's bytes need not be text at all."""
    return unicodedata.normalize("NFC", os.fsencode(name).decode(errors="replace"))
