"""The `fengxiang` command. Each command imports what it needs itself, so that all start quickly."""

import gc
import logging
import os
import sys
from importlib.metadata import version
from pathlib import Path
from typing import Annotated

import structlog
import typer

from fengxiang.cli import (
    aggregate,
    analyze,
    backfill,
    dead_letters,
    demo,
    evaluate,
    export,
    local,
    pick,
    report,
    send,
    serve,
    status,
    topics,
    train,
    worker,
)
from fengxiang.schemas.errors import FengxiangError

app = typer.Typer(
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
for command in (
    demo.demo,
    local.local,
    analyze.analyze,
    send.send,
    worker.worker,
    aggregate.aggregate,
    serve.serve,
    status.status,
    report.report,
    export.export,
    backfill.backfill,
    pick.pick,
    train.train,
    evaluate.evaluate,
):
    app.command()(command)
app.add_typer(topics.app, name="topics")
app.add_typer(dead_letters.app, name="dead-letters")


def _print_version(asked: bool) -> None:
    if asked:
        print(version("fengxiang"))
        raise typer.Exit


@app.callback()
def main(
    config: Annotated[
        Path | None, typer.Option(help="Settings file; default fengxiang.toml.")
    ] = None,
    _: Annotated[bool, typer.Option("--version", callback=_print_version, is_eager=True)] = False,
) -> None:
    """Fengxiang (风向): real-time public-opinion monitoring for Chinese text."""
    if config:
        # Through the environment, so that the processes which `demo` starts read it too.
        os.environ["FENGXIANG_CONFIG"] = str(config)


def run() -> None:
    # A batch holds many objects and few cycles; at the default of 700, collecting outlasts parsing.
    gc.set_threshold(100_000)
    structlog.configure(
        processors=[
            structlog.processors.add_log_level,
            structlog.processors.TimeStamper("iso"),
            structlog.dev.ConsoleRenderer()
            if sys.stderr.isatty()
            else structlog.processors.JSONRenderer(ensure_ascii=False),
        ],
        wrapper_class=structlog.make_filtering_bound_logger(logging.INFO),
        logger_factory=structlog.PrintLoggerFactory(sys.stderr),
    )
    try:
        app()
    except (FengxiangError, OSError) as error:
        sys.exit(f"Error: {error}")
