"""What the survey of growth times."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any


@dataclass(frozen=True)
class Job:
    """`run(*data(size, folder))` is timed at the `usual` size, and at ten times that.

    `data` is not timed, and may keep files in the folder, which all jobs share. What it returns is
    pickled for the process that calls `run`.
    """

    name: str
    dimension: str  # what the size counts, such as rows or levels
    usual: int
    data: Callable[[int, Path], tuple[Any, ...]]
    run: Callable[..., Any]
