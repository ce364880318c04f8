"""The folder that keeps tables and runs, each in a folder of its own.

    tables/ID/file/NAME     the file as it came
    tables/ID/settings.json how to read it, and what to ask
    runs/ID/request.json    the same, as they were when the run began
    runs/ID/progress.json   how far it is
    runs/ID/outcome.json    how it ended; beside it report.html, and model.glassfit or rows.csv

The browser names an ID, which must be among those here. It never names a path.
"""

import json
import os
import re
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from secrets import token_hex
from typing import Any

from starlette.exceptions import HTTPException

from glassfit.core.diagnostics import GlassfitError
from glassfit.core.files import replacing
from glassfit.core.remedies import option

_STAMP = "%Y%m%d-%H%M%S-%f"
_ID = re.compile(r"\d{8}-\d{6}-\d{6}-[0-9a-f]{4}")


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
        return dict(json.loads(path.read_bytes())) if path.exists() else {}

    def write(self, name: str, record: dict[str, Any]) -> None:
        with replacing(self.folder / f"{name}.json") as scratch:
            scratch.write_text(json.dumps(record, indent=1))

    def delete(self) -> None:
        shutil.rmtree(self.folder)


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

    def __getitem__(self, id: str) -> StoreEntry:
        if not (_ID.fullmatch(id) and (self.folder / id / f"{self.mark}.json").exists()):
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
    def tables(self) -> Shelf:
        return Shelf(self.folder / "tables", "settings")

    @property
    def runs(self) -> Shelf:
        return Shelf(self.folder / "runs", "request")

    def unplaced(self, message: str) -> str:
        """With files by their names alone, as their user knows them."""
        slash = re.escape(os.sep)
        return re.sub(rf"{re.escape(str(self.folder))}\S*?{slash}file{slash}", "", message)
