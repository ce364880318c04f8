"""This process's resident memory, as Linux reports it."""

import re
from pathlib import Path


def megabytes(field: str) -> float:
    """`VmRSS` is the present size, and `VmHWM` the peak."""
    return int(re.findall(rf"{field}:\s+(\d+)", Path("/proc/self/status").read_text())[0]) / 1024


def reset_peak() -> None:
    Path("/proc/self/clear_refs").write_text("5")
