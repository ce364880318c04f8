"""Take a port, say the address, and answer until interrupted."""

import logging
import socket
from asyncio import CancelledError
from contextlib import suppress
from dataclasses import dataclass
from ipaddress import ip_address
from secrets import token_urlsafe
from urllib.parse import urlencode

import uvicorn
from starlette.types import ASGIApp

from glassfit.app.guard import LOCAL_NAMES, Access, Guard, RefusalPage
from glassfit.core.diagnostics import GlassfitError
from glassfit.core.remedies import option

LOOPBACK = "127.0.0.1"


def new_token() -> str:
    return token_urlsafe(24)


def access_for(ip: str, port: int, token: str | None) -> Access:
    """Return who may reach this address. Beyond this computer, a token is always required."""
    if not ip_address(ip).is_loopback:
        return Access(port, token or new_token(), hosts=())
    return Access(port, token, (_in_url(ip), *LOCAL_NAMES))


def _is_worth_telling(record: logging.LogRecord) -> bool:
    """A request that Ctrl-C cuts short is no fault, and uvicorn has said so in one line."""
    return not (record.exc_info and isinstance(record.exc_info[1], CancelledError))


def _in_url(ip: str) -> str:
    return f"[{ip}]" if ":" in ip else ip


@dataclass(frozen=True)
class Server:
    """It listens from the start, so a client may connect as soon as it has the address."""

    listener: socket.socket
    access: Access

    @classmethod
    def at(cls, host: str, port: int, token: str | None) -> "Server":
        """Start listening. Port 0 takes any free one."""
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        try:
            listener = socket.create_server((host, port), family=family)
        except OSError as error:
            raise GlassfitError(
                f"Cannot listen on port {port} of {host}: {error.strerror}. Give another "
                f"{option.port}, or 0 for any free one."
            ) from error
        # Else an answer's body waits 40 ms for the client to acknowledge its headers.
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        ip, port = listener.getsockname()[:2]
        return cls(listener, access_for(ip, port, token))

    @classmethod
    def preferring(cls, port: int, token: str) -> "Server":
        """Listen on this computer: on this port if it is free, and else on any."""
        try:
            return cls.at(LOOPBACK, port, token)
        except GlassfitError:
            return cls.at(LOOPBACK, 0, token)

    @property
    def address(self) -> str:
        address = f"http://{_in_url(self.listener.getsockname()[0])}:{self.access.port}"
        token = self.access.token
        return f"{address}/?{urlencode({'token': token})}" if token else address

    def run(self, routes: ASGIApp, refusal_page: RefusalPage | None = None) -> None:
        config = uvicorn.Config(
            Guard(routes, self.access, refusal_page),
            interface="asgi3",
            log_level="warning",
            lifespan="off",
            ws="none",
            timeout_graceful_shutdown=2,
        )
        logging.getLogger("uvicorn.error").addFilter(_is_worth_telling)
        with suppress(KeyboardInterrupt):
            uvicorn.Server(config).run([self.listener])
