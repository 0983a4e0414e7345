"""The routes, and the server around them."""

import signal
import socket
import sys
import tempfile
import webbrowser
from collections.abc import Mapping, Sequence
from contextlib import suppress
from functools import cache
from pathlib import Path
from threading import Thread
from typing import Any

import msgspec
import uvicorn
from starlette.applications import Starlette
from starlette.concurrency import run_in_threadpool
from starlette.requests import Request
from starlette.responses import FileResponse, Response
from starlette.routing import Route
from starlette.types import ASGIApp

from scaleplan.errors import InputError
from scaleplan.views.report import ASSETS as SHARED_ASSETS
from scaleplan.web import answers
from scaleplan.web.guard import Guard
from scaleplan.web.workspace import GIVEN, Selection, Workspace

USUAL_PORT = 8765
MOST_UPLOAD_BYTES = 200_000_000
_MOST_REQUEST_BYTES = 1_000_000
_ASSETS = {path.name: path for path in (*Path(__file__).with_name("assets").iterdir(), SHARED_ASSETS / "base.css")}
_TYPES = {".js": "text/javascript", ".css": "text/css", ".html": "text/html", ".svg": "image/svg+xml"}


class _TooLargeError(InputError):
    pass


def application(workspace: Workspace) -> ASGIApp:
    async def asset(request: Request) -> Response:
        name = request.path_params.get("name", "index.html")
        if name == "vega.js":
            return Response(await run_in_threadpool(_vega), media_type=_TYPES[".js"])
        if name not in _ASSETS:
            return Response("There is no such asset.", 404)
        return FileResponse(_ASSETS[name], media_type=_TYPES[_ASSETS[name].suffix])

    async def start(request: Request) -> Response:
        return _json({**answers.start(workspace), "most_bytes": MOST_UPLOAD_BYTES})

    async def upload(request: Request) -> Response:
        content = await _body(request, MOST_UPLOAD_BYTES)
        return _json(await run_in_threadpool(answers.upload, workspace, request.query_params.get("name", ""), content))

    async def answer(request: Request) -> Response:
        if (work := answers.ANSWERS.get(request.path_params["name"])) is None:
            return Response("There is no such question.", 404)
        ask = msgspec.json.decode(await _body(request, _MOST_REQUEST_BYTES), type=answers.Ask)
        if work is answers.slide and answers.is_plain(ask) and ask.selection == workspace.latest:
            return _json(work(workspace, ask))  # quicker than the trip to a thread
        # Off the event loop, so that a long fit holds up nothing else.
        return _json(await run_in_threadpool(work, workspace, ask))

    async def refuse(request: Request, error: Exception) -> Response:
        return _json({"error": workspace.as_named(str(error))}, 413 if isinstance(error, _TooLargeError) else 400)

    routes = [
        Route("/", asset),
        Route("/assets/{name}", asset),
        Route("/api/start", start),
        Route("/api/upload", upload, methods=["POST"]),
        Route("/api/{name}", answer, methods=["POST"]),
    ]
    return Guard(Starlette(routes=routes, exception_handlers={InputError: refuse, msgspec.MsgspecError: refuse}))


def serve(source: Sequence[str], keywords: Mapping[str, Any], *, port: int | None, browser: bool) -> None:
    with tempfile.TemporaryDirectory(prefix="scaleplan-") as folder:
        workspace = Workspace(Path(folder), source, keywords)
        if GIVEN in workspace.sources:
            # A source that cannot be opened is an error here. One that only needs its columns named goes to the page.
            first = answers.reading(workspace, answers.Ask(Selection(GIVEN)))
            if "problem" in first and not first["headers"]:
                raise InputError(first["problem"])
        with _listener(port) as listener:
            address = f"http://127.0.0.1:{listener.getsockname()[1]}/"
            print(f"The explorer is at {address} (Ctrl-C stops it).", file=sys.stderr, flush=True)
            if browser:
                Thread(target=webbrowser.open, args=[address], daemon=True).start()
            config = uvicorn.Config(application(workspace), lifespan="off", ws="none", log_level="warning")
            signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that the uploads are removed then too
            with suppress(KeyboardInterrupt):
                uvicorn.Server(config).run([listener])


def _listener(port: int | None) -> socket.socket:
    try:
        listener = socket.create_server(("127.0.0.1", USUAL_PORT if port is None else port))
    except (OSError, OverflowError) as error:
        if port is not None:
            raise InputError(f"Cannot listen on port {port}: {error}. Choose another with --port.") from error
        return _listener(0)
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, True)  # or each small answer waits 40 ms
    return listener


async def _body(request: Request, most: int) -> bytes:
    content, declared = bytearray(), int(request.headers.get("content-length", 0))
    if declared <= most:
        async for chunk in request.stream():
            content += chunk
            if len(content) > most:
                break
    if max(declared, len(content)) > most:
        raise _TooLargeError(
            f"That is over the page's limit of {most / 1e6:g} MB. Give it to `scaleplan serve` instead."
        )
    return bytes(content)


def _json(content: Mapping[str, Any], status: int = 200) -> Response:
    return Response(msgspec.json.encode(content), status, media_type="application/json")


@cache
def _vega() -> str:
    import vl_convert

    return vl_convert.javascript_bundle(None)  # type: ignore[arg-type]  # its stub lacks the default
