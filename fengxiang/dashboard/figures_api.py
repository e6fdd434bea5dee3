"""Counts, and the posts behind them. A topic goes in the query: it may hold any character."""

import io
import shlex
from datetime import datetime
from typing import Annotated

from fastapi import APIRouter, Depends, Query, Response
from pydantic import BaseModel

from fengxiang.aggregates.queries import TopicQueries
from fengxiang.aggregates.view import View
from fengxiang.aggregates.windows import as_datetime
from fengxiang.ingest import sheets
from fengxiang.schemas.aggregate import Aspects, Counts, Period, Resolution, Series, TopicTotals
from fengxiang.schemas.alert import Alert
from fengxiang.schemas.mention import Mention
from fengxiang.schemas.settings import Settings
from fengxiang.workers.mention_log import mentions_at

Limit = Annotated[int, Query(ge=1, le=100)]


class Examples(Period):
    figure: str
    posts: int
    """The figure itself."""
    examples: list[Mention]
    command: str
    """Exports all of its posts."""


class Asked(BaseModel):
    topic: str
    start: datetime | None = None
    end: datetime | None = None


def figure_routes(settings: Settings, view: View) -> APIRouter:
    router = APIRouter(prefix="/api", tags=["figures"])

    def opened(asked: Asked) -> tuple[TopicQueries, datetime | None, datetime | None]:
        queries = TopicQueries.named(view, asked.topic)
        start, end = (
            time and time.replace(tzinfo=time.tzinfo or queries.topic.zone)
            for time in (asked.start, asked.end)
        )
        return queries, start, end

    @router.get("/topics")
    def topics() -> list[TopicTotals]:
        """Every counted topic, watched or not, with its counts for all time."""
        return view.topics()

    @router.get("/trends")
    def trends(topic: Annotated[list[str], Query(max_length=50)]) -> list[Series]:
        """Each topic's latest 48 windows, at a resolution that suits its age."""
        return [TopicQueries(view, counted).trend() for counted in view.counted_topics(topic)]

    @router.get("/series")
    def series(
        asked: Annotated[Asked, Depends()],
        resolution: Resolution | None = None,
        platform: str | None = None,
    ) -> Series:
        """Every window from `start` up to `end`. A time with no zone is in the counting zone."""
        queries, start, end = opened(asked)
        return queries.series(start, end, resolution, platform)

    @router.get("/series.csv", response_class=Response)
    def series_sheet(found: Annotated[Series, Depends(series)]) -> Response:
        """The same as a sheet."""
        sheet = io.StringIO()
        sheets.write_rows(sheet, [("topic", "platform", "start", "posts", *Counts.model_fields)])
        sheets.write_rows(
            sheet,
            (
                (
                    *(found.topic, found.platform),
                    point.start.astimezone(settings.timezone).isoformat(" "),
                    *(getattr(point, name) for name in ("posts", *Counts.model_fields)),
                )
                for point in found.points
            ),
        )
        return Response(
            sheet.getvalue().encode(sheets.ENCODING),
            media_type="text/csv",
            headers={"Content-Disposition": 'attachment; filename="series.csv"'},
        )

    @router.get("/aspects")
    def aspects(asked: Annotated[Asked, Depends()], limit: Limit = 10) -> Aspects:
        """The most praised and the most criticised."""
        queries, start, end = opened(asked)
        return queries.aspects(start, end, limit)

    @router.get("/examples")
    def examples(
        asked: Annotated[Asked, Depends()],
        figure: str = "posts",
        platform: str | None = None,
        limit: Limit = 20,
    ) -> Examples:
        """The latest posts behind a figure such as `against`, `repeated` or `negative:电池`."""
        queries, start, end = opened(asked)
        offsets = queries.examples(figure, start, end, platform, limit)
        mentions = mentions_at(settings, queries.topic.partition, offsets)
        period = queries.period(start, end)
        first, last = as_datetime(period.start), as_datetime(period.stop)
        flags = {
            "topic": asked.topic,
            "figure": figure,
            "start": first.astimezone(queries.topic.zone).isoformat(timespec="minutes"),
            "end": last.astimezone(queries.topic.zone).isoformat(timespec="minutes"),
            "platform": platform,
            "namespace": settings.namespace != "fengxiang" and settings.namespace,
            "out": "posts.xlsx",
        }
        given = (f"--{name}={shlex.quote(value)}" for name, value in flags.items() if value)
        return Examples(
            topic=asked.topic,
            start=first,
            end=last,
            figure=figure,
            posts=queries.posts(figure, start, end, platform),
            examples=[mentions[offset] for offset in offsets if offset in mentions],
            command=" ".join(["fengxiang export", *given]),
        )

    @router.get("/alerts")
    def alerts() -> list[Alert]:
        """The open ones and the latest 200 closed ones, newest first."""
        return view.alerts()

    return router
