"""`glassfit app` and `glassfit serve`: each prints its address, and runs until Ctrl-C."""

import threading
import webbrowser
from pathlib import Path
from typing import Annotated

import typer

from glassfit.cli import output
from glassfit.cli.flags import option
from glassfit.cli.models import ModelFile
from glassfit.core.diagnostics import require

Port = Annotated[int, typer.Option(metavar="N", min=0, max=65535, help="0 takes any free one.")]


def open_app(
    port: Port = 0,
    no_browser: Annotated[
        bool, typer.Option("--no-browser", help="Only print the address.")
    ] = False,
    folder: Annotated[Path, option("DIR", "Where tables and runs are kept.")] = Path(
        "~/glassfit-runs"
    ),
) -> None:
    """Open glassfit in your browser, on this computer only."""
    _require_the_extra()
    from glassfit.app.server import LOOPBACK, Server, new_token
    from glassfit.app.site.routes import locked_out, site
    from glassfit.app.site.store import Store

    store = Store.at(folder)
    if port:
        server = Server.at(LOOPBACK, port, new_token())
    else:  # on the same port as last time, the tabs that are still open go on working
        server = Server.preferring(store.own.read("app").get("port", 0), new_token())
    store.own.write("app", {"port": server.access.port})
    routes = site(store, server.access)
    output.say(server.address)
    output.note(f"Tables and runs are kept in {store.folder}. Press Ctrl-C to stop.")
    if not no_browser:  # a browser in the terminal would wait for the server, and the server for it
        threading.Thread(target=webbrowser.open, args=[server.address], daemon=True).start()
    server.run(routes, locked_out)


def serve(
    model: ModelFile,
    port: Port = 8000,
    host: Annotated[
        str, option("ADDRESS", "Where to listen. Beyond this computer, a key is required.")
    ] = "127.0.0.1",
    key: Annotated[
        str | None,
        typer.Option(metavar="TEXT", envvar="GLASSFIT_KEY", help="What clients must send."),
    ] = None,
) -> None:
    """Answer POST /predict with a model's predictions."""
    _require_the_extra()
    from glassfit import api
    from glassfit.app.server import Server
    from glassfit.app.service import service

    routes = service(opened := api.load_model(model))
    server = Server.at(host, port, key)
    output.say(server.address)
    output.findings(opened.doubts)
    output.note("POST a JSON list of rows to /predict. Press Ctrl-C to stop.")
    server.run(routes)


def _require_the_extra() -> None:
    require("fastapi", "app")
    require("uvicorn", "app")
