import shutil
import sys
import tempfile
from collections.abc import Mapping
from functools import partial
from importlib.util import find_spec
from pathlib import Path
from typing import Annotated

import typer

from fengxiang.cli import options
from fengxiang.schemas.errors import FengxiangError
from fengxiang.schemas.settings import PostField

Files = list[Path] | None


def train(
    files: options.LabelledFiles,
    out: Annotated[Path, typer.Option("--out", "-o", help="The new model folder.")],
    topic: options.LabelTopic = None,
    dev: Annotated[Files, typer.Option(help="Score on these labels, and hold none out.")] = None,
    model: Annotated[str | None, typer.Option(help="The model to start from.")] = None,
    epochs: Annotated[int | None, typer.Option(min=1, help="Passes over the labels.")] = None,
    arch: Annotated[
        str | None,
        typer.Option(
            help="Train a published model from the start: lstm-attention-crf, dntsa, "
            "bilstm-cnn-attention, elmo-bilstm-attention or bert-bigru-attention-crf."
        ),
    ] = None,
    changes: Annotated[
        list[str] | None,
        typer.Option("--set", metavar="OPTION=VALUE", help="An option of --arch. Repeatable."),
    ] = None,
    unlabelled: Annotated[
        Files, typer.Option(help="More posts to pretrain --arch's vectors on. Repeatable.")
    ] = None,
    field: options.FieldNames = None,
    seed: int = 0,
) -> None:
    """Teach a model your labels, and show what it gained on a part that it did not see."""
    if not all(map(find_spec, ("torch", "torchcrf", "onnxscript", "gensim"))):
        raise FengxiangError("Training needs the train extra: pip install 'fengxiang[train]'.")
    if out.exists() and (out.is_file() or any(out.iterdir())):
        raise FengxiangError(f"{out} exists already; name a new folder.")
    if (arch and model) or (not arch and (changes or unlabelled)):
        raise FengxiangError("--set and --unlabelled go with --arch, and --model without it.")

    from fengxiang.models.folder import ModelFolder
    from fengxiang.training import teaching
    from fengxiang.training.labelled import read_labelled

    settings = options.load_settings(field, model=model)
    start = ModelFolder(None if arch else settings.model)
    read = partial(read_labelled, topic=topic, fields=settings.fields)
    rows = teaching.latest_labels([row for file in files for row in read(file)])
    if not rows:
        raise FengxiangError("No labelled row has words of its author's to learn from.")
    held = [row for file in dev or [] for row in read(file)]
    taught, held = (rows, held) if held else teaching.hold_out(rows, seed)
    print(f"Learning from {len(taught):,} rows; {len(held):,} are held out.", file=sys.stderr)
    out.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=out.parent, prefix=f".{out.name}") as unfinished:
        folder, name = Path(unfinished), out.absolute().name
        if arch:
            from fengxiang.models.papers.folder import save_paper
            from fengxiang.training.papers import options_of, train_paper

            asked = dict(change.partition("=")[::2] for change in changes or [])
            chosen = options_of(arch, asked | ({"epochs": str(epochs)} if epochs else {}))
            texts = _own_words(unlabelled or [], settings.fields)
            save_paper(train_paper(arch, chosen, taught, held, texts, seed), name, folder)
        else:
            teaching.teach_network(start, taught, folder, name, epochs, seed)
            teaching.teach_topics(folder, taught)
        print(teaching.comparison(start.path, folder, held))
        if not arch and len(taught) < len(rows):
            # Fitting a topic takes seconds, so the held-out labels are not wasted.
            teaching.teach_topics(folder, rows)
        out.mkdir(exist_ok=True)
        for file in folder.iterdir():
            shutil.copyfile(file, out / file.name)
    print(f"Wrote {out}. Use it with --model {out}.", file=sys.stderr)


def _own_words(files: list[Path], fields: Mapping[PostField, str]) -> list[str]:
    from fengxiang.cli.reading import Reading
    from fengxiang.ingest.cleaning import clean
    from fengxiang.ingest.files import read_posts
    from fengxiang.ingest.posts import PostParser

    posts = (post for file in files for post in Reading(read_posts(file, PostParser(fields)), None))
    return [clean(post.text).own.text for post in posts]
