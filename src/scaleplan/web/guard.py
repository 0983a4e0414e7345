"""Only the page itself may talk to the server.

Loopback alone is not enough: any site that the user visits can send it requests, or point its own name at it.
"""

from starlette.datastructures import Headers, MutableHeaders
from starlette.responses import PlainTextResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

_SAFETY = {
    "Content-Security-Policy": (
        "default-src 'self'; style-src 'self' 'unsafe-inline'; img-src 'self' data:; frame-ancestors 'none'; "
        "base-uri 'none'; form-action 'none'"
    ),
    "Cross-Origin-Resource-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",
    "Cache-Control": "no-cache",
}
_LOOPBACK = ("127.0.0.1", "localhost")


class Guard:
    def __init__(self, app: ASGIApp) -> None:
        self.app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_safely(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(_SAFETY)
            await send(message)

        headers = Headers(scope=scope)
        # Any port will do, so that the page works through an SSH tunnel.
        name, _, port = (host := headers.get("host", "")).partition(":")
        own = name in _LOOPBACK and (not port or port.isdecimal()) and headers.get("origin") in (None, f"http://{host}")
        app = self.app if own else PlainTextResponse("This page answers only to itself, on this machine.", 403)
        await app(scope, receive, send_safely)
