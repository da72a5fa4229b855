"""What is checked before a request reaches the API: host, origin, token and size."""

from collections.abc import Sequence
from hmac import compare_digest

from starlette.exceptions import HTTPException
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

ANY_HOST = "*"
BODY_BYTES = 16_000_000
_TOO_LARGE = f"The body is over {BODY_BYTES:,} bytes; send fewer documents at once."
_LOOPBACK = ("localhost", "127.0.0.1", "::1")
_PUBLIC = ("/", "/docs", "/openapi.json", "/health")  # these hold nothing of the index
_HEADERS = [
    (b"x-content-type-options", b"nosniff"),
    (b"referrer-policy", b"same-origin"),
    (b"cache-control", b"no-cache, private"),
    (
        b"content-security-policy",
        b"default-src 'self'; img-src data:; base-uri 'none'; frame-ancestors 'none'",
    ),
]


class Guard:
    """A foreign Host is DNS rebinding, and a foreign Origin is another site's script."""

    def __init__(self, app: ASGIApp, token: str | None, allowed_hosts: Sequence[str]) -> None:
        self._app = app
        self._token = token and token.encode()
        self._named = {host.lower().strip("[]") for host in allowed_hosts}

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        received = 0

        async def limited() -> Message:
            nonlocal received
            message = await receive()
            received += len(message.get("body", b""))
            if received > BODY_BYTES:
                raise HTTPException(413, _TOO_LARGE)
            return message

        async def with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                message["headers"] = [*message.get("headers", ()), *_HEADERS]
            await send(message)

        if refusal := self._refusal(scope):
            status, detail = refusal
            challenge = {"www-authenticate": "Bearer"} if status == 401 else None
            return await JSONResponse({"detail": detail}, status, challenge)(
                scope, receive, with_headers
            )
        return await self._app(scope, limited, with_headers)

    def _refusal(self, scope: Scope) -> tuple[int, str] | None:
        headers = dict(scope["headers"])
        host = headers.get(b"host", b"").decode("latin-1").lower()
        name = _without_port(host)
        if not (name in _LOOPBACK or name in self._named or ANY_HOST in self._named):
            return 403, "This server doesn't answer to that Host; add it to allowed_hosts."
        if (origin := headers.get(b"origin")) is not None:
            site = origin.decode("latin-1").lower().partition("://")[2]
            behind_proxy = site in self._named and site not in _LOOPBACK
            if site != host and not behind_proxy:
                return 403, "Requests from other origins are refused."
        path = scope["path"].removeprefix(scope.get("root_path", ""))
        if self._token and path not in _PUBLIC and not path.startswith("/page/"):
            scheme, _, given = headers.get(b"authorization", b"").partition(b" ")
            if scheme.lower() != b"bearer" or not compare_digest(given.strip(), self._token):
                return 401, "Send the server's token as: Authorization: Bearer TOKEN"
        length = headers.get(b"content-length", b"0")
        if not length.isdigit() or len(length) > 12 or int(length) > BODY_BYTES:
            return 413, _TOO_LARGE
        return None


def _without_port(host: str) -> str:
    name, colon, port = host.rpartition(":")
    return (name if colon and port.isdigit() else host).strip("[]")
