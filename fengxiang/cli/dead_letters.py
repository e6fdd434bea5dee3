from typing import Annotated

import typer

from fengxiang.cli import options
from fengxiang.cli.summary import printable

app = typer.Typer(no_args_is_help=True, help="Messages that gave no event.")


@app.command("list")
def list_letters(
    resent_too: Annotated[bool, typer.Option("--all", help="Also those sent again.")] = False,
    as_json: options.Json = False,
    kafka: options.Kafka = None,
    namespace: options.Namespace = None,
) -> None:
    """Show each with its origin and reason; with --json, also its bytes."""
    from fengxiang.workers import clients
    from fengxiang.workers.dead_letters import DeadLetters

    settings = options.load_settings(kafka=kafka, namespace=namespace)
    with clients.explained(settings):
        for letter in DeadLetters(settings, resent_too):
            time = letter.origin.timestamp.isoformat(" ", "seconds")
            line = printable(f"{time}  {letter.origin}  {letter.reason}")
            print(letter.model_dump_json() if as_json else line)


@app.command()
def resend(kafka: options.Kafka = None, namespace: options.Namespace = None) -> None:
    """Give them to the workers again. Those that still fail become new dead letters."""
    from fengxiang.workers import clients
    from fengxiang.workers.dead_letters import DeadLetters

    settings = options.load_settings(kafka=kafka, namespace=namespace)
    with clients.explained(settings):
        sent, failures = DeadLetters(settings).resend()
    print(f"Dead letters sent again: {sent:,}")
    if failures:
        raise SystemExit("\n".join(f"Not sent: {failure}" for failure in failures))
