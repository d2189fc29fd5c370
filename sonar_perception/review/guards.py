"""What a request must show before the server looks at it.

The token is the first part of every path. A cookie would also go to every other server on this
machine, since cookies do not tell ports apart.
"""

import secrets

from starlette.datastructures import Headers, MutableHeaders
from starlette.responses import PlainTextResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

LOOPBACK = "127.0.0.1"
MAX_BODY = 128 << 20  # Bytes. Label files are the only large thing that the page sends.
RESPONSE_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; img-src 'self' blob:; base-uri 'none'; "
    "form-action 'none'; frame-ancestors 'none'",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-store",  # No sonar picture stays behind in the browser's cache.
}


class Guard:
    """ASGI middleware that checks Host, Origin, the token and the size of the body."""

    def __init__(self, app: ASGIApp, token: str, port: int) -> None:
        self._app, self._token = app, token.encode()
        self._hosts = (f"{LOOPBACK}:{port}", f"localhost:{port}")

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(RESPONSE_HEADERS)
            await send(message)

        await (self._refusal(scope) or self._app)(scope, receive, send_with_headers)

    def _refusal(self, scope: Scope) -> Response | None:
        headers = Headers(scope=scope)
        host = headers.get("host")
        if host not in self._hosts:
            return PlainTextResponse(f"This page answers only at {self._hosts[0]}.", 403)
        if headers.get("origin", f"http://{host}") != f"http://{host}":
            return PlainTextResponse("Requests from other pages are refused.", 403)
        offered = scope["path"].removeprefix("/").partition("/")[0]
        if not secrets.compare_digest(offered.encode(), self._token):
            advice = "Open the whole address that `sonar-perception review` printed last."
            return PlainTextResponse(advice, 403)
        if "transfer-encoding" in headers or int(headers.get("content-length", 0)) > MAX_BODY:
            return PlainTextResponse(f"A request may hold at most {MAX_BODY >> 20} MiB.", 413)
        return None
