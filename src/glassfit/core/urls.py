"""A database's URL, and the name for it that may be shown. The URL itself may hold a password."""

import os
import re
from typing import NamedTuple
from urllib.parse import unquote

# A scheme has two letters or more, which a Windows drive has not. `Path` leaves one slash of two.
_ADDRESS = re.compile(
    r"\s*(?P<scheme>[a-z][\w+.:-]+):/|(.*[\s;?&])?(password|pwd)\s*=|[^/\\]*:[^/\\]*@", re.I | re.S
)
_FILE = re.compile(r"(?:sqlite|duckdb)(?:\+\w+)?:///([^?]+)", re.I)
_HOST = r"(?:[\w.%-]*|\[[\w:.%]+\])(?::\d+)?"
# Only what has one reading. With a bare @ or / in a password, a part of it would pass for a host.
_POSTGRES = re.compile(
    rf"""postgres(?:ql)?(?:\+\w+)?://(?P<rest>
        (?:(?:[^@/?]|\?(?!\w+=))*@)?
        (?P<hosts>{_HOST}(?:,{_HOST})*)
        (?:/(?P<database>[^@/?=&;:]*)|(?!.*@))
        (?:\?\w+=[^&=]*(?:&\w+=[^&=]*)*)?
    )""",
    re.I | re.X,
)


class PostgresUrl(NamedTuple):
    secret: str  # the whole URL, as libpq takes it
    shown: str  # without the user, the password and the parameters
    database: str

    def __repr__(self) -> str:
        return self.shown


def is_address(source: object) -> bool:
    """Return whether this is a URL or a connection string, of any kind, and not a file's name."""
    if not isinstance(source, str | os.PathLike):
        return False
    return bool(_ADDRESS.match(str(source))) and not os.path.lexists(source)


def scheme_of(address: object) -> str:
    """Return what stands before the first colon, or nothing for a connection string."""
    found = _ADDRESS.match(str(address))
    return (found["scheme"] or "").partition(":")[0].lower() if found else ""


def file_in(address: object) -> str | None:
    """Return the path in sqlite:///PATH or duckdb:///PATH."""
    found = _FILE.fullmatch(address) if isinstance(address, str) else None
    return found[1] if found else None


def postgres_url(address: object) -> PostgresUrl | None:
    """Return None unless it is PostgreSQL's, and well formed."""
    if not (found := _POSTGRES.fullmatch(str(address).strip())):
        return None
    database = found["database"] or ""
    shown = f"postgresql://{found['hosts']}/{database}"
    return PostgresUrl(f"postgresql://{found['rest']}", shown, unquote(database))


def database_name(address: object) -> str:
    """Return a name that tells of no user, password or host, and that a file could have."""
    url = postgres_url(address)
    return re.sub(r"[^\w.-]", "_", url.database) if url and url.database else "database"
