"""The folder that keeps tables and runs, each in a folder of its own.

    tables/ID/file/NAME     the file as it came
    tables/ID/beside/NAME   other files that a question reads, such as a table to test on
    tables/ID/settings.json how to read it, and what to ask
    tables/ID/earlier.json  the same for the sheets and headers that are not on show
    runs/ID/request.json    the settings as they were when the run began
    runs/ID/file/           the run's own hold on the files that it reads, while it works
    runs/ID/progress.json   how far it is
    runs/ID/outcome.json    how it ended; beside it report.html, and model.glassfit or the rows
    runs/ID/held-out.npz    what a fit predicted for the rows that it held out, to compare runs by
    runs/ID/name.json       what its user calls it; case.json and asked.json keep its page's forms
    runs/ID/edits.json      the edits that are not yet saved as a new run
    runs/ID/predictions/, checks/, tests/    what was made of later files
    app.json, lessons.json  the latest port, and the table that the lessons use

The browser names an ID, which must be among those here. It never names a path.
"""

import json
import os
import re
import shutil
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from secrets import token_hex
from typing import Any, TypeVar

from starlette.exceptions import HTTPException

from glassfit.core.diagnostics import GlassfitError
from glassfit.core.files import replacing
from glassfit.core.remedies import option

HELD_OUT = "held-out.npz"
_STAMP = "%Y%m%d-%H%M%S-%f"
_ID = re.compile(r"\d{8}-\d{6}-\d{6}-[0-9a-f]{4}")
_TRIES, _PAUSE = 50, 0.02  # seconds

T = TypeVar("T")


def _patiently(act: Callable[[], T]) -> T:
    """Windows refuses to replace a file that is being read, and to read one being replaced."""
    for _ in range(_TRIES):
        try:
            return act()
        except (PermissionError, GlassfitError) as error:
            if not isinstance(error.__cause__ or error, PermissionError):
                raise
            time.sleep(_PAUSE)
    return act()


def file_name(given: str) -> str:
    """The nearest name that is only a name, to any file system and to the command line."""
    name = re.sub(r'[\x00-\x1f\x7f:*?"<>|]', "_", re.split(r"[/\\]", given)[-1])
    return name.encode()[-150:].decode(errors="ignore").lstrip("-~. ").rstrip(". ") or "table"


@dataclass(frozen=True)
class StoreEntry:
    folder: Path

    @property
    def id(self) -> str:
        return self.folder.name

    @property
    def made(self) -> datetime:
        return datetime.strptime(self.id.rpartition("-")[0], _STAMP)

    @property
    def file(self) -> Path:
        return next(path for path in (self.folder / "file").iterdir() if path.name[0] != ".")

    def place_for(self, name: str) -> Path:
        (self.folder / "file").mkdir(exist_ok=True)
        return self.folder / "file" / file_name(name)

    def read(self, name: str) -> dict[str, Any]:
        """Return the record of this name, or an empty one if it is not written yet."""
        path = self.folder / f"{name}.json"
        return dict(json.loads(_patiently(path.read_bytes))) if path.exists() else {}

    def write(self, name: str, record: dict[str, Any]) -> None:
        def put() -> None:
            with replacing(self.folder / f"{name}.json") as scratch:
                scratch.write_text(json.dumps(record, indent=1))

        _patiently(put)

    @property
    def beside(self) -> dict[str, Path]:
        """The other files that have been added to a table, by their names."""
        return {path.name: path for path in sorted(self.folder.glob("beside/[!.]*"))}

    def hold(self, path: Path, name: str = "") -> Path:
        """Return this entry's own link to a file, or copy of it, which outlasts its deletion."""
        own = self.place_for(name or path.name)
        try:
            own.hardlink_to(path)
        except OSError:
            shutil.copyfile(path, own)
        return own

    def let_go(self) -> None:
        shutil.rmtree(self.folder / "file", ignore_errors=True)

    def delete(self) -> None:
        shutil.rmtree(self.folder)


def model_name(run: StoreEntry) -> str:
    """Return what a run's model is called where another run reads it."""
    return f"run-{run.id}.glassfit"


@dataclass(frozen=True)
class Shelf:
    """An entry counts once it has the record `mark`, which is written last."""

    folder: Path
    mark: str

    def __iter__(self) -> Iterator[StoreEntry]:
        """Yield the entries, the newest first."""
        folders = sorted(
            (path.parent for path in self.folder.glob(f"*/{self.mark}.json")), reverse=True
        )
        return (StoreEntry(folder) for folder in folders if _ID.fullmatch(folder.name))

    def __contains__(self, id: str) -> bool:
        return bool(_ID.fullmatch(id)) and (self.folder / id / f"{self.mark}.json").exists()

    def __getitem__(self, id: str) -> StoreEntry:
        if id not in self:
            raise HTTPException(404, "That is not here. It may have been deleted.")
        return StoreEntry(self.folder / id)

    @contextmanager
    def adding(self) -> Iterator[StoreEntry]:
        """A new entry, of which nothing stays if anything goes wrong."""
        entry = StoreEntry(self.folder / f"{datetime.now():{_STAMP}}-{token_hex(2)}")
        try:
            entry.folder.mkdir(parents=True)
            yield entry
        except BaseException:
            shutil.rmtree(entry.folder, ignore_errors=True)
            raise


@dataclass(frozen=True)
class Store:
    folder: Path

    @classmethod
    def at(cls, folder: Path) -> "Store":
        folder = folder.expanduser().resolve()
        try:
            folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        except OSError as error:
            raise GlassfitError(
                f"Cannot make the folder {folder}: {error.strerror}. Give another {option.folder}."
            ) from error
        return cls(folder)

    @property
    def own(self) -> StoreEntry:
        """For the records that belong to no table or run."""
        return StoreEntry(self.folder)

    @property
    def tables(self) -> Shelf:
        return Shelf(self.folder / "tables", "settings")

    @property
    def runs(self) -> Shelf:
        return Shelf(self.folder / "runs", "request")

    def unplaced(self, message: str) -> str:
        """With files by their names alone, as their user knows them."""
        slash = re.escape(os.sep)
        return re.sub(rf"{re.escape(str(self.folder))}\S*?{slash}(file|beside){slash}", "", message)
