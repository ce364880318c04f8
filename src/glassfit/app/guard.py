"""What a request must show before any route sees it: its host, its origin, the token, its size."""

from collections.abc import Callable
from dataclasses import dataclass
from secrets import compare_digest

from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

LOCAL_NAMES = ("127.0.0.1", "localhost", "[::1]")
RefusalPage = Callable[[int, str], ASGIApp]  # from a status and a message


@dataclass(frozen=True)
class Access:
    """A server that anyone may reach has no `hosts`. One for this computer may have no `token`."""

    port: int
    token: str | None
    hosts: tuple[str, ...] = LOCAL_NAMES

    @property
    def cookie(self) -> str:
        """The cookie's name. It has the port, since browsers share cookies among a host's ports."""
        return f"glassfit-{self.port}"

    def refusal(self, request: Request) -> tuple[int, str] | None:
        host, origin = request.headers.get("host", ""), request.headers.get("origin")
        # A web page can point a name of its own at this computer, but cannot forge Host or Origin.
        if self.hosts and host.removesuffix(f":{self.port}") not in self.hosts:
            return 403, f"This server answers only at {self.hosts[0]}."
        if origin is not None and origin.partition("://")[2] != host:
            return 403, "This server does not answer other sites' pages."
        if self.token and request.scope["path"] != "/health" and not self._shown(request):
            return 401, "This needs the token. Use the whole address that glassfit printed."
        return None

    def _shown(self, request: Request) -> bool:
        offered = (
            request.headers.get("authorization", "").removeprefix("Bearer "),
            request.query_params.get("token", ""),
            request.cookies.get(self.cookie, ""),
        )
        return any(compare_digest(one.encode(), str(self.token).encode()) for one in offered)


@dataclass(frozen=True)
class Guard:
    """ASGI middleware that refuses each request that its `Access` does not allow."""

    app: ASGIApp
    access: Access
    page: RefusalPage | None = None  # for a person, in place of JSON

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        request, answer = Request(scope), self.app
        if refusal := self.access.refusal(request):
            answer = JSONResponse({"detail": refusal[1]}, refusal[0])
            if self.page and wants_a_page(request):
                answer = self.page(*refusal)
        await answer(scope, receive, send)


def wants_a_page(request: Request) -> bool:
    return "text/html" in request.headers.get("accept", "")


def limited(request: Request, most: int, advice: str) -> Request:
    """The request, whose body is refused as soon as it is known to pass `most` bytes."""
    received = 0

    def check(size: int) -> None:
        if size > most:
            raise HTTPException(413, f"That is past the limit of {most / 10**6:,g} MB. {advice}")

    async def receive() -> Message:
        nonlocal received
        message = await request.receive()
        received += len(message.get("body", b""))
        check(received)
        return message

    check(int(request.headers.get("content-length", 0)))
    return Request(request.scope, receive)
