"""The HTTP API. It reads Redis alone."""

from collections.abc import Awaitable, Callable
from importlib.metadata import version
from pathlib import Path

from fastapi import FastAPI, Request, Response
from fastapi.middleware.trustedhost import TrustedHostMiddleware
from fastapi.responses import JSONResponse
from fastapi.staticfiles import StaticFiles
from pydantic import BaseModel
from redis import RedisError

from fengxiang.aggregates import keys
from fengxiang.aggregates.view import View
from fengxiang.schemas.aggregate import TopicTotals
from fengxiang.schemas.settings import Settings

_LOOPBACK_NAMES = ["127.0.0.1", "localhost", "[::1]"]


class Health(BaseModel):
    status: str = "ok"
    rebuilding: bool


def create_app(settings: Settings) -> FastAPI:
    view = View(keys.connect(settings), settings.namespace)
    # FastAPI's own documentation pages load scripts from a CDN.
    app = FastAPI(title="Fengxiang", version=version("fengxiang"), docs_url=None, redoc_url=None)
    if settings.host in _LOOPBACK_NAMES:
        # Or another site could read the counts by pointing its own name at this machine.
        app.add_middleware(TrustedHostMiddleware, allowed_hosts=_LOOPBACK_NAMES)

    @app.middleware("http")
    async def own_content_only(
        request: Request, call_next: Callable[[Request], Awaitable[Response]]
    ) -> Response:
        response = await call_next(request)
        response.headers["Content-Security-Policy"] = "default-src 'self'"
        response.headers["X-Content-Type-Options"] = "nosniff"
        return response

    @app.exception_handler(RedisError)
    def redis_failed(request: Request, error: RedisError) -> JSONResponse:
        return JSONResponse({"detail": "Redis cannot be reached."}, status_code=503)

    @app.get("/api/topics")
    def topics() -> list[TopicTotals]:
        """Every counted topic, watched or not, with its counts for all time."""
        return view.topics()

    @app.get("/healthz")
    def health() -> Health:
        """200 while Redis answers, 503 otherwise."""
        return Health(rebuilding=any(state.rebuilding for state in view.states()))

    app.mount("/", StaticFiles(directory=Path(__file__).with_name("static"), html=True))
    return app
