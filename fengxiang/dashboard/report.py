"""A report: the dashboard's own scripts and charts in one file, with their data."""

import re
from base64 import b64encode
from collections.abc import Callable, Mapping, Sequence
from datetime import UTC, datetime
from string import Template

from pydantic import AwareDatetime, BaseModel
from pydantic_core import to_json

from fengxiang.aggregates.figures import STORED
from fengxiang.aggregates.queries import Time, TopicQueries
from fengxiang.aggregates.source import Source
from fengxiang.dashboard.assets import PLOTLY, STATIC
from fengxiang.schemas.aggregate import Aspects, Counts, Series
from fengxiang.schemas.alert import Alert
from fengxiang.schemas.errors import BadQueryError
from fengxiang.schemas.mention import Mention

CHARTED_TOPICS = 20
_EXAMPLES_PER_FIGURE = 5

Fetch = Callable[[int, Sequence[int]], Mapping[int, Mention]]


class Row(BaseModel):
    topic: str
    total: Counts
    rebuilding: bool


class Section(BaseModel):
    series: Series
    aspects: Aspects
    examples: dict[str, list[Mention]]


class Report(BaseModel):
    made_at: AwareDatetime
    timezone: str
    topics: list[Row]
    sections: list[Section]
    alerts: list[Alert]


def build_report(
    source: Source,
    names: Sequence[str] | None,
    start: Time,
    end: Time,
    fetch: Fetch,
    alerts: Sequence[Alert],
) -> Report:
    """Raises BadQueryError if there is nothing to report."""
    if names:
        asked = [TopicQueries.named(source, name) for name in dict.fromkeys(names)]
    else:
        asked = [TopicQueries(source, topic) for topic in source.counted_topics()]
    counted = [(queries, queries.counts(start, end)) for queries in asked]
    ranked = sorted(
        (c for c in counted if c[1].posts), key=lambda c: (-c[1].posts, c[0].topic.name)
    )
    if not ranked:
        raise BadQueryError("No post has been counted for that period.")
    sections = [_section(queries, start, end, fetch) for queries, _ in ranked[:CHARTED_TOPICS]]
    totals = {section.series.topic: section.series.total for section in sections}
    rows = [
        Row(
            topic=q.topic.name, total=totals.get(q.topic.name, total), rebuilding=q.topic.rebuilding
        )
        for q, total in ranked
    ]
    shown = {None, *(row.topic for row in rows)}
    return Report(
        made_at=datetime.now(UTC),
        timezone=ranked[0][0].topic.zone.key,
        topics=rows,
        sections=sections,
        alerts=[
            alert
            for alert in alerts
            if alert.topic in shown and (start or alert.opened_at) <= alert.opened_at
            if end is None or alert.opened_at < end
        ],
    )


def render(report: Report) -> str:
    # A page that is one file has no folder to import from, so each module becomes an address.
    modules = {
        script.name: "data:text/javascript;base64,"
        + b64encode(re.sub(rb'from "\./', b'from "', script.read_bytes())).decode()
        for script in STATIC.glob("*.js")
    }
    return Template(STATIC.with_name("report.html").read_text("utf-8")).substitute(
        style=(STATIC / "style.css").read_text("utf-8"),
        plotly=b64encode(PLOTLY.read_bytes()).decode(),
        modules=to_json({"imports": modules}).decode(),
        data=report.model_dump_json().replace("<", "\\u003c"),
    )


def _section(queries: TopicQueries, start: Time, end: Time, fetch: Fetch) -> Section:
    series = queries.series(start, end)
    aspects = queries.aspects(series.start, series.end)
    figures = [
        *("posts", *STORED),
        *(f"positive:{aspect.name}" for aspect in aspects.praised),
        *(f"negative:{aspect.name}" for aspect in aspects.criticised),
    ]
    offsets = {
        figure: queries.examples(figure, series.start, series.end, limit=_EXAMPLES_PER_FIGURE)
        for figure in figures
    }
    mentions = fetch(queries.topic.partition, [o for own in offsets.values() for o in own])
    examples = {f: [mentions[o] for o in own if o in mentions] for f, own in offsets.items()}
    return Section(series=series, aspects=aspects, examples=examples)
