"""The UI can spend money and run commands, so only the user's own page gets through."""

import secrets

from starlette.datastructures import MutableHeaders
from starlette.requests import Request
from starlette.responses import PlainTextResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

POLICY = (
    "default-src 'none'; script-src 'self'; style-src 'self'; connect-src 'self'; img-src 'self'; "
    "base-uri 'none'; form-action 'none'; frame-ancestors 'none'"
)
HEADERS = {
    "Content-Security-Policy": POLICY,
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Cache-Control": "no-store",
}


class Guard:
    def __init__(self, app: ASGIApp, token: str, port: int) -> None:
        self._app = app
        self._token = token
        self._cookie = f"crossfire-{port}"  # cookies take no notice of ports
        self._hosts = (f"127.0.0.1:{port}", f"localhost:{port}")

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "lifespan":
            await self._app(scope, receive, send)
        if scope["type"] != "http":
            return
        request = Request(scope)
        has_token = request.method == "GET" and self._is_token(request.query_params.get("token"))
        refusal = self._refusal(request, has_token)

        async def with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers = MutableHeaders(scope=message)
                for name, value in HEADERS.items():
                    headers.setdefault(name, value)
                if has_token and not refusal:
                    headers.append("Set-Cookie", f"{self._cookie}={self._token}; Path=/; HttpOnly; SameSite=Strict")
            await send(message)

        responder = refusal or self._app
        await responder(scope, receive, with_headers)

    def _refusal(self, request: Request, has_token: bool) -> Response | None:
        host, origin = request.headers.get("host"), request.headers.get("origin")
        if host not in self._hosts:
            return PlainTextResponse("This is not the address that `crossfire ui` printed.", 400)
        if origin != f"http://{host}" and (origin or request.method != "GET"):
            return PlainTextResponse("Only Crossfire's own page may ask for this.", 403)
        is_callback = request.method == "GET" and request.url.path.startswith("/login/")  # its path is its secret
        if not (has_token or is_callback or self._is_token(request.cookies.get(self._cookie))):
            return PlainTextResponse("Open the address that `crossfire ui` printed, with its token.", 401)
        return None

    def _is_token(self, given: str | None) -> bool:
        return secrets.compare_digest((given or "").encode(errors="replace"), self._token.encode())
