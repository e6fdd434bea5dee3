"""Who may ask what: the token, other sites' pages, and the size of a request."""

import hashlib
import os
import secrets
from collections.abc import Awaitable, Callable
from contextlib import suppress
from pathlib import Path
from urllib.parse import urlsplit

from fastapi import FastAPI, HTTPException, Request, Response
from fastapi.middleware.trustedhost import TrustedHostMiddleware
from fastapi.responses import JSONResponse
from pydantic import BaseModel
from starlette.middleware.body_limit import RequestBodyLimitMiddleware

from fengxiang.schemas.settings import Settings

MAX_REQUEST_BYTES = 1_000_000

_LOOPBACK_NAMES = "127.0.0.1", "localhost", "::1"
_COOKIE = "fengxiang"
_SIGN_IN = "/api/session"
_HEADERS = {
    # The chart library writes styles and images inline, and no scripts.
    "Content-Security-Policy": "default-src 'self'; style-src 'self' 'unsafe-inline'; "
    "img-src 'self' data: blob:; frame-ancestors 'none'",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",
    "Cache-Control": "no-cache",
}


class SignIn(BaseModel):
    token: str


def token_file(settings: Settings) -> Path | None:
    """Where the token is kept, if the address needs one and the settings have none."""
    is_needed = settings.token is None and settings.host not in _LOOPBACK_NAMES
    return settings.data_dir / "token" if is_needed else None


def guard(app: FastAPI, settings: Settings) -> None:
    token = _token(settings)
    expected = token and _digest(token)

    def is_right(digest: str) -> bool:
        return not expected or secrets.compare_digest(digest.encode(), expected.encode())

    def is_signed_in(request: Request) -> bool:
        scheme, _, bearer = request.headers.get("authorization", "").partition(" ")
        is_bearer = scheme.lower() == "bearer"
        return is_right(_digest(bearer) if is_bearer else request.cookies.get(_COOKIE, ""))

    @app.post(_SIGN_IN, status_code=204, tags=["service"])
    def sign_in(given: SignIn, request: Request, response: Response) -> None:
        """Sets the cookie with which a browser presents the token."""
        if not is_right(digest := _digest(given.token)):
            raise HTTPException(401, "That is not the token.")
        is_secure = request.url.scheme == "https"
        response.set_cookie(_COOKIE, digest, httponly=True, samesite="strict", secure=is_secure)

    app.add_middleware(RequestBodyLimitMiddleware, max_body_size=MAX_REQUEST_BYTES)

    @app.middleware("http")
    async def check(
        request: Request, call_next: Callable[[Request], Awaitable[Response]]
    ) -> Response:
        path = request.scope["path"]
        if request.method not in ("GET", "HEAD") and _is_from_another_site(request):
            response: Response = JSONResponse({"detail": "Another site may not do this."}, 403)
        elif path.startswith("/api/") and path != _SIGN_IN and not is_signed_in(request):
            detail = {"detail": "Send the token as `Authorization: Bearer TOKEN`."}
            response = JSONResponse(detail, 401, {"WWW-Authenticate": "Bearer"})
        else:
            response = await call_next(request)
        response.headers.update(_HEADERS)
        return response

    if not token:
        # Or another site could get in by pointing its own name at this machine.
        app.add_middleware(TrustedHostMiddleware, allowed_hosts=[*_LOOPBACK_NAMES, "[::1]"])


def _token(settings: Settings) -> str | None:
    if (file := token_file(settings)) is None:
        return settings.token.get_secret_value() if settings.token else None
    file.parent.mkdir(parents=True, exist_ok=True)
    with suppress(FileNotFoundError):
        if kept := file.read_text("utf-8").strip():
            return kept
    token = secrets.token_urlsafe(24)
    with open(file, "w", opener=lambda path, flags: os.open(path, flags, 0o600)) as new:
        print(token, file=new)
    return token


def _digest(token: str) -> str:
    return hashlib.sha256(token.encode(errors="replace")).hexdigest()


def _is_from_another_site(request: Request) -> bool:
    if site := request.headers.get("sec-fetch-site"):
        return site not in ("same-origin", "none")
    origin = request.headers.get("origin")
    return origin is not None and urlsplit(origin).netloc != request.headers.get("host")
