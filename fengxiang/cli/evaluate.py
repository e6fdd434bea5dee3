import json
from typing import Annotated, Any

import typer

from fengxiang.cli import options
from fengxiang.cli.summary import printable
from fengxiang.schemas.errors import FengxiangError


def evaluate(
    files: options.LabelledFiles,
    topic: options.LabelTopic = None,
    only: Annotated[
        str | None, typer.Option(metavar="FIELD=VALUE", help="Score only such rows.")
    ] = None,
    mistakes: Annotated[int, typer.Option(min=0, help="List this many of the worst.")] = 0,
    as_json: options.Json = False,
    field: options.FieldNames = None,
    model: options.Model = None,
    device: options.DeviceChoice = None,
    threads: options.Threads = None,
) -> None:
    """Score a model on labelled posts."""
    from fengxiang.models.analyzer import Analyzer
    from fengxiang.training.evaluation import answered, figures_of, worst_mistakes
    from fengxiang.training.labelled import read_labelled

    settings = options.load_settings(field, model=model, device=device, threads=threads)
    labelled = {str(file): read_labelled(file, topic, settings.fields) for file in files}
    if only:
        key, _, value = only.partition("=")
        for name, rows in labelled.items():
            rows[:] = [row for row in rows if str(row.extra(key) or vars(row).get(key)) == value]
            if not rows:
                raise FengxiangError(f"No row of {name} has {only}.")
    analyzer = Analyzer.from_settings(settings)
    results: dict[str, dict[str, Any]] = {}
    for name, rows in labelled.items():
        scored = answered(analyzer, rows)
        figures, worst = figures_of(scored), worst_mistakes(scored)[:mistakes]
        listed = {"mistakes": [mistake._asdict() for mistake in worst]} if mistakes else {}
        results[name] = {"rows": len(rows), **figures, **listed}
        if not as_json:
            print(f"{name} ({len(rows):,} rows)")
            for figure, number in figures.items():
                print(f"  {figure:<30}{number:.3f}")
            for m in worst:
                print(printable(f"  {m.about}: {m.said} ({m.score:.2f}), not {m.true}: {m.text}"))
    if as_json:
        print(json.dumps(results, ensure_ascii=False, indent=2))
