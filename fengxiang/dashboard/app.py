"""The HTTP API and the page, put together. Counts need only Redis; posts and topics need Kafka."""

from collections.abc import Callable
from importlib.metadata import version

from confluent_kafka import KafkaException
from fastapi import FastAPI, Request
from fastapi.exceptions import RequestValidationError
from fastapi.middleware.gzip import GZipMiddleware
from fastapi.responses import FileResponse, JSONResponse
from fastapi.staticfiles import StaticFiles

from fengxiang.aggregates import keys
from fengxiang.aggregates.view import View
from fengxiang.dashboard.assets import PLOTLY, STATIC
from fengxiang.dashboard.figures_api import figure_routes
from fengxiang.dashboard.guards import guard
from fengxiang.dashboard.labels_api import label_routes
from fengxiang.dashboard.live_api import live_routes
from fengxiang.dashboard.topics_api import topic_routes
from fengxiang.schemas.errors import (
    FengxiangError,
    ModelError,
    ServerError,
    UnknownTopicError,
    summarize,
)
from fengxiang.schemas.settings import Settings

_ANSWERS: dict[type[Exception], tuple[int, Callable[[Exception], str]]] = {
    FengxiangError: (422, str),
    UnknownTopicError: (404, str),
    ModelError: (503, str),
    ServerError: (503, str),
    KafkaException: (503, lambda _: "Kafka cannot be reached."),
    **dict.fromkeys(keys.FAILURES, (503, lambda _: "Redis cannot be reached.")),
}


def create_app(settings: Settings) -> FastAPI:
    view = View(settings)
    # FastAPI's own documentation pages load scripts from a CDN.
    app = FastAPI(title="Fengxiang", version=version("fengxiang"), docs_url=None, redoc_url=None)
    app.add_middleware(GZipMiddleware, compresslevel=1)
    guard(app, settings)

    def failed(request: Request, error: Exception) -> JSONResponse:
        if isinstance(error, RequestValidationError):
            return JSONResponse({"detail": summarize(error)}, 422)
        status, words = next(_ANSWERS[kind] for kind in type(error).mro() if kind in _ANSWERS)
        return JSONResponse({"detail": words(error)}, status)

    for kind in (*_ANSWERS, RequestValidationError):
        app.add_exception_handler(kind, failed)

    app.include_router(figure_routes(settings, view))
    app.include_router(topic_routes(settings))
    app.include_router(label_routes(settings))
    app.include_router(live_routes(settings, view))

    @app.get("/plotly.js", include_in_schema=False)
    def plotly() -> FileResponse:
        return FileResponse(PLOTLY)

    app.mount("/", StaticFiles(directory=STATIC, html=True))
    return app
