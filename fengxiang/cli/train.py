import shutil
import sys
import tempfile
from importlib.util import find_spec
from pathlib import Path
from typing import Annotated

import typer

from fengxiang.cli import options
from fengxiang.schemas.errors import FengxiangError


def train(
    files: options.LabelledFiles,
    out: Annotated[Path, typer.Option("--out", "-o", help="The new model folder.")],
    topic: options.LabelTopic = None,
    model: Annotated[str | None, typer.Option(help="The model to start from.")] = None,
    epochs: Annotated[int, typer.Option(min=1, help="Passes over sentiments and spans.")] = 4,
    seed: int = 0,
) -> None:
    """Teach a model your labels, and show what it gained on a part that it did not see."""
    if not all(map(find_spec, ("torch", "torchcrf", "onnxscript"))):
        raise FengxiangError("Training needs the train extra: pip install 'fengxiang[train]'.")
    if out.exists() and (out.is_file() or any(out.iterdir())):
        raise FengxiangError(f"{out} exists already; name a new folder.")

    from fengxiang.models.analyzer import Analyzer
    from fengxiang.models.folder import ModelFolder
    from fengxiang.training import teaching
    from fengxiang.training.evaluation import answered, figures_of
    from fengxiang.training.labelled import read_labelled

    start = ModelFolder(options.load_settings(model=model).model)
    rows = teaching.latest_labels([row for file in files for row in read_labelled(file, topic)])
    if not rows:
        raise FengxiangError("No labelled row has words of its author's to learn from.")
    taught, held = teaching.hold_out(rows, seed)
    print(f"Learning from {len(taught):,} rows; {len(held):,} are held out.", file=sys.stderr)
    out.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=out.parent, prefix=f".{out.name}") as partial:
        folder = Path(partial)
        teaching.teach_network(start, taught, folder, out.absolute().name, epochs, seed)
        if held:
            teaching.teach_topics(folder, taught)
            before, after = (
                figures_of(answered(Analyzer.load(path), held)) for path in (start.path, folder)
            )
            print(f"{'':<30}{'before':>8}{'after':>8}")
            for name in (name for name in after if name in before):
                print(f"{name:<30}{before[name]:>8.3f}{after[name]:>8.3f}")
        else:
            print(f"Too few posts to score on: that takes {teaching.FEWEST_TO_HOLD_OUT}.")
        # Fitting a topic takes seconds, so the held-out labels are not wasted.
        teaching.teach_topics(folder, rows)
        shutil.copytree(folder, out, dirs_exist_ok=True, copy_function=shutil.copyfile)
        out.chmod(0o755)
    print(f"Wrote {out}. Use it with --model {out}.", file=sys.stderr)
