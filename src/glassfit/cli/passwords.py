"""Keep a database's URL out of the errors that quote a misplaced argument."""

import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, redirect_stderr
from pathlib import Path
from typing import Any, TextIO

from glassfit.core import urls


@contextmanager
def hiding_passwords(arguments: Sequence[str]) -> Iterator[None]:
    """The parser prints an argument that it didn't expect, and a URL may be given as a model."""
    values = [word.partition("=")[2] if word.startswith("--") else word for word in arguments]
    secrets = [v for v in values if urls.is_address(v) and ("@" in v or "=" in v)]
    if not secrets:
        yield
        return
    spellings = {text for v in secrets for text in (v, repr(v)[1:-1], str(Path(v)))}
    with redirect_stderr(_Hiding(sys.stderr, sorted(spellings, key=len, reverse=True))):
        yield


class _Hiding:
    def __init__(self, stream: TextIO, secrets: Sequence[str]) -> None:
        self._stream, self._secrets = stream, secrets

    def write(self, text: str) -> int:
        for secret in self._secrets:
            text = text.replace(secret, "URL")
        return self._stream.write(text)

    def __getattr__(self, name: str) -> Any:
        if name == "buffer":  # through which the parser would write unseen
            raise AttributeError(name)
        return getattr(self._stream, name)
