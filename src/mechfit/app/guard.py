"""Only the page that was opened at the printed address may talk to the server."""

import secrets

from starlette.requests import HTTPConnection
from starlette.responses import PlainTextResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

_REFUSAL = "Open the whole address that mechfit app printed, with its token."
# The token is in every address, so no other site may be told one, and no cache may keep one.
_HEADERS = [
    (b"referrer-policy", b"no-referrer"),
    (b"x-content-type-options", b"nosniff"),
    (b"x-frame-options", b"DENY"),
    (b"cross-origin-resource-policy", b"same-origin"),
    (b"cache-control", b"no-store"),
]


class Guard:
    """The Host is checked because another site can point its own name at this machine."""

    def __init__(self, app: ASGIApp, token: str, port: int) -> None:
        self.app = app
        self.token = token.encode()
        self.hosts = {f"{name}:{port}".removesuffix(":80") for name in ("127.0.0.1", "localhost")}

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                message["headers"] = [*message["headers"], *_HEADERS]
            await send(message)

        if scope["type"] == "lifespan":
            await self.app(scope, receive, send)
        elif self._allows(HTTPConnection(scope)):
            await self.app(scope, receive, with_headers)
        else:
            await PlainTextResponse(_REFUSAL, 403)(scope, receive, with_headers)

    def _allows(self, request: HTTPConnection) -> bool:
        host = request.headers.get("host")
        own = f"http://{host}"
        has_token = secrets.compare_digest(request.query_params.get("token", "").encode(), self.token)
        return has_token and host in self.hosts and request.headers.get("origin", own) == own
