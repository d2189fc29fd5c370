"""The ASGI application, served on loopback."""

import secrets
import socket
from collections.abc import Awaitable, Callable
from pathlib import Path
from typing import get_type_hints

import msgspec
import uvicorn
from starlette.applications import Starlette
from starlette.concurrency import run_in_threadpool
from starlette.requests import Request
from starlette.responses import PlainTextResponse, Response
from starlette.routing import Mount, Route
from starlette.staticfiles import StaticFiles

from sonar_perception.errors import SonarError, blamed_on
from sonar_perception.review.guards import LOOPBACK, Guard
from sonar_perception.review.project import ConflictError
from sonar_perception.review.routes import HANDLERS, Handler
from sonar_perception.review.workbench import Workbench

STATIC = Path(__file__).with_name("static")
SHUTDOWN_SECONDS = 2


def _as_json(value: object) -> str:
    if not isinstance(value, Path):
        raise NotImplementedError(f"{type(value)} has no form in JSON")
    return str(value)


def _endpoint(handler: Handler, bench: Workbench) -> Callable[[Request], Awaitable[Response]]:
    """Check a request against the handler's annotations, and run it on a worker thread."""
    hints = get_type_hints(handler)
    fields = [(name, kind) for name, kind in hints.items() if name not in ("bench", "return")]
    body_type = msgspec.defstruct("Body", fields)

    def answer(body: bytes, arguments: dict[str, object]) -> Response:
        if body:
            with blamed_on("the request is malformed", msgspec.DecodeError):
                arguments = msgspec.structs.asdict(msgspec.json.decode(body, type=body_type))
        result = handler(bench, **arguments)
        if isinstance(result, bytes):
            return Response(result, media_type="image/png")
        return Response(
            msgspec.json.encode(result, enc_hook=_as_json), media_type="application/json"
        )

    async def endpoint(request: Request) -> Response:
        body = (await request.body() or b"{}") if request.method == "POST" else b""
        try:
            return await run_in_threadpool(answer, body, request.path_params)
        except (SonarError, OSError) as error:
            return PlainTextResponse(str(error), 409 if isinstance(error, ConflictError) else 400)

    return endpoint


def _bug(_: Request, error: Exception) -> Response:
    """The traceback still goes to the terminal."""
    advice = "Your saved edits are safe. Please report the traceback in the terminal."
    return PlainTextResponse(f"This is a bug in sonar_perception: {error!r}. {advice}", 500)


def listen(port: int) -> socket.socket:
    """A socket on loopback. Port 0 is any free one."""
    with blamed_on(f"cannot listen on port {port} (choose another, or leave --port out)", OSError):
        listener = socket.create_server((LOOPBACK, port))
    # asyncio does this only for its own sockets. Without it, each small answer waits 40 ms.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


class Server(uvicorn.Server):
    """Requests wait in the listening socket until it runs, so its address can be used at once."""

    def __init__(self, bench: Workbench, listener: socket.socket) -> None:
        token, port = secrets.token_urlsafe(24), listener.getsockname()[1]
        self.address = f"http://{LOOPBACK}:{port}/{token}/"
        self._bench, self._listener = bench, listener
        api = [
            Route(f"/api/{path}", _endpoint(handler, bench), methods=[method])
            for method, path, handler in HANDLERS
        ]
        # colcon's --symlink-install makes each of the page's files a link.
        files = Mount("/", StaticFiles(directory=STATIC, html=True, follow_symlink=True))
        app = Starlette(
            routes=[Mount(f"/{token}", routes=[*api, files])], exception_handlers={500: _bug}
        )
        config = uvicorn.Config(
            Guard(app, token, port),
            log_config=None,
            access_log=False,
            lifespan="off",
            ws="none",
            proxy_headers=False,
            timeout_graceful_shutdown=SHUTDOWN_SECONDS,
        )
        super().__init__(config)

    def serve_until_stopped(self) -> None:
        with self._bench.working():
            self.run([self._listener])

    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        self._bench.tasks.stopping.set()
        await super().shutdown(sockets)
