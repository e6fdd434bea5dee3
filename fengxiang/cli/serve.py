import sys
from typing import Annotated

import typer

from fengxiang.cli import options


def serve(
    host: Annotated[str | None, typer.Option(help="Default 127.0.0.1.")] = None,
    port: options.Port = None,
    model: options.Model = None,
    kafka: options.Kafka = None,
    redis: options.Redis = None,
    namespace: options.Namespace = None,
) -> None:
    """Serve the dashboard and its API. On any address but loopback, it asks for a token."""
    import uvicorn

    from fengxiang.cli.servers.process import check_port_is_free
    from fengxiang.dashboard.app import create_app
    from fengxiang.dashboard.guards import token_file

    settings = options.load_settings(
        host=host, port=port, model=model, kafka=kafka, redis=redis, namespace=namespace
    )
    check_port_is_free(settings.port, "the dashboard", "--port", settings.host)
    app = create_app(settings)
    print(f"Dashboard: http://{settings.host}:{settings.port}", file=sys.stderr)
    if file := token_file(settings):
        print(f"It asks for the token in {file}; FENGXIANG_TOKEN sets another.", file=sys.stderr)
    # An open page's stream never ends by itself, so a stop does not wait for it.
    uvicorn.run(
        app, host=settings.host, port=settings.port, log_level="error", timeout_graceful_shutdown=1
    )
