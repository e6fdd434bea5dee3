import sys
from pathlib import Path
from typing import Annotated

import typer

from fengxiang.cli import options
from fengxiang.schemas.errors import FengxiangError


def pick(
    file: Annotated[Path, typer.Argument(help="A file of posts, or - for stdin.")],
    out: Annotated[Path, typer.Option("--out", "-o", help="A new .xlsx, .csv or .jsonl file.")],
    topic: options.TopicNames = None,
    topics: options.TopicsFile = None,
    count: Annotated[int, typer.Option("--count", "-n", min=1, help="Posts a topic.")] = 300,
    field: options.FieldNames = None,
    model: options.Model = None,
) -> None:
    """Write the posts most worth labelling, as a sheet to fill in for `train`."""
    from fengxiang.cli.analysis import analyzed
    from fengxiang.cli.reading import Reading
    from fengxiang.cli.tables import PICKED
    from fengxiang.cli.writers import open_writer
    from fengxiang.ingest.files import read_posts
    from fengxiang.ingest.posts import PostParser
    from fengxiang.training.picking import worth_labelling

    if out.exists():
        raise FengxiangError(f"{out} exists already, and may hold labels; name a new file.")
    settings = options.load_settings(field, model=model)
    reading = Reading(read_posts(file, PostParser(settings.fields)), topic)
    with open_writer(out, PICKED) as write:
        batches = analyzed(reading, topics, settings)
        picked = worth_labelling((p for b in batches for p in zip(*b, strict=True)), count)
        if not picked:
            raise FengxiangError("No post has a topic; name one with --topic or --topics.")
        write(picked)
    print(f"Wrote {len(picked):,} posts to {out}.", file=sys.stderr)
    print("Fill in stance with favor, against or none (支持, 反对, 无).", file=sys.stderr)
    reading.finish()
