import json
from pathlib import Path
from typing import Annotated

import typer

from fengxiang.cli import options


def evaluate(
    files: Annotated[list[Path], typer.Argument(help="JSON Lines of labelled posts.")],
    as_json: options.Json = False,
    model: options.Model = None,
    device: options.DeviceChoice = None,
    threads: options.Threads = None,
) -> None:
    """Score a model on labelled posts."""
    from fengxiang.models.analyzer import Analyzer
    from fengxiang.training.evaluation import score
    from fengxiang.training.examples import read_rows

    settings = options.load_settings(model=model, device=device, threads=threads)
    labelled = {str(file): read_rows(file) for file in files}
    analyzer = Analyzer.load(settings.model, settings.device, settings.threads)
    scores = {name: score(analyzer, rows) for name, rows in labelled.items()}
    if as_json:
        print(json.dumps(scores, ensure_ascii=False, indent=2))
        return
    for name, figures in scores.items():
        print(f"{name} ({len(labelled[name]):,} rows)")
        for figure, value in figures.items():
            print(f"  {figure:<30}{value:.3f}")
