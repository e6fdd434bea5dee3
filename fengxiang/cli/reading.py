"""A file's posts for `analyze` and `send`, with progress and each bad row on stderr."""

import sys
from collections.abc import Iterable, Iterator

import typer
from tqdm import tqdm

from fengxiang.cli.options import make_topic
from fengxiang.ingest.rows import BadRow
from fengxiang.schemas.post import Post


class Reading:
    def __init__(self, rows: Iterable[Post | BadRow], topics: list[str] | None) -> None:
        """Every post will be scored for `topics`."""
        self._rows = rows
        self._topics = [make_topic(name).name for name in topics or []]
        self._bad_rows = 0

    def __iter__(self) -> Iterator[Post]:
        for row in tqdm(self._rows, unit=" posts", disable=None, delay=0.5, leave=False):
            if isinstance(row, BadRow):
                self.report(row)
                continue
            if self._topics:
                row.topic, *row.extra_topics = dict.fromkeys([*row.known_topics, *self._topics])
            yield row

    def report(self, row: BadRow) -> None:
        self._bad_rows += 1
        tqdm.write(f"Skipped {row}", file=sys.stderr)

    def finish(self) -> None:
        """Exits with status 1 if a row was skipped."""
        if self._bad_rows:
            print(f"Rows skipped: {self._bad_rows:,}, each named above.", file=sys.stderr)
            raise typer.Exit(1)
