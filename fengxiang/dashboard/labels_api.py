"""Trying the model on a text, and correcting it."""

from functools import cache
from threading import Lock

from fastapi import APIRouter, HTTPException
from fastapi.responses import FileResponse
from pydantic import BaseModel, Field

from fengxiang.ingest import sheets
from fengxiang.models.analyzer import Analyzer
from fengxiang.schemas.event import Analysis
from fengxiang.schemas.labels import Polarity, StanceLabel
from fengxiang.schemas.settings import Settings
from fengxiang.schemas.topic import Topic, TopicName
from fengxiang.workers.watch_list import open_watch_list

MAX_PASTED_CHARS = 10_000


class Pasted(BaseModel):
    text: str = Field(max_length=MAX_PASTED_CHARS)
    topics: list[TopicName | Topic] = Field([], max_length=10)


class Correction(BaseModel):
    text: str = Field(min_length=1, max_length=MAX_PASTED_CHARS)
    topic: TopicName
    stance: StanceLabel | None = None
    sentiment: Polarity | None = None


def label_routes(settings: Settings) -> APIRouter:
    router = APIRouter(prefix="/api", tags=["labels"])
    sheet = settings.data_dir / f"{settings.namespace}.corrections.csv"
    loading, writing = Lock(), Lock()

    @cache
    def analyzer() -> Analyzer:
        return Analyzer.load(settings.model, "cpu", threads=1)

    @router.post("/analyze")
    def analyze(pasted: Pasted) -> Analysis:
        """One text, with a stance toward each topic given. Nothing is counted."""
        with loading:
            loaded = analyzer()
        return loaded.analyze([pasted.text], pasted.topics)[0]

    @router.post("/corrections", status_code=204)
    def correct(correction: Correction) -> None:
        """Adds a row to the sheet. Counts do not change."""
        if not (correction.stance or correction.sentiment):
            raise HTTPException(422, "Give a stance, a sentiment or both.")
        # The model is asked about a watched topic's statement, so that is what it must learn.
        with open_watch_list(settings) as watch_list:
            record = watch_list.records.get(correction.topic)
        row = vars(correction) | {"topic": record.topic.target if record else correction.topic}
        sheet.parent.mkdir(parents=True, exist_ok=True)
        with writing, sheet.open("a", encoding=sheets.ENCODING, newline="") as file:
            sheets.write_rows(file, [row.values()] if file.tell() else [row, row.values()])

    @router.get("/corrections.csv", response_class=FileResponse)
    def corrections() -> FileResponse:
        """The sheet, which `fengxiang train` and `evaluate` read."""
        if not sheet.exists():
            raise HTTPException(404, "No label has been corrected yet.")
        return FileResponse(sheet, media_type="text/csv", filename="corrections.csv")

    return router
