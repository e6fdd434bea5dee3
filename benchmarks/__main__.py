"""Every figure of docs/performance.md, side by side: `python -m benchmarks DATA [PART]...`."""

from pathlib import Path
from typing import Annotated

import typer

from benchmarks import commands, counting, model, plumbing, worker
from benchmarks.corpora import Corpora
from fengxiang.models.onnx_runtime import usable_cores

PARTS = {
    "model": model.against_the_plain_build,
    "worker": worker.against_the_plain_build,
    "latency": worker.latency,
    "memory": worker.memory,
    "plumbing": plumbing.against_quix_streams,
    "aggregator": counting.aggregator_and_api,
    "analyze": commands.analyze,
    "send": commands.send,
    "train": commands.train,
    "teach": commands.teach,
}


def main(
    data: Annotated[Path, typer.Argument(help="The folder of public data sets.")],
    parts: Annotated[list[str] | None, typer.Argument(help=", ".join(PARTS))] = None,
    large: Annotated[int, typer.Option(help="Posts in a large input.")] = 100_000,
) -> None:
    if unknown := set(parts or ()) - PARTS.keys():
        raise typer.BadParameter(f"{unknown.pop()} is not one of {', '.join(PARTS)}")
    print(f"{usable_cores()} cores; the cache of repeated text is off unless a line says so")
    corpora = Corpora(data, large)
    for name in parts or PARTS:
        print(f"\n== {name}", flush=True)
        PARTS[name](corpora)


typer.run(main)
