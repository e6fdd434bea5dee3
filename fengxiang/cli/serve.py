import sys
from typing import Annotated

import typer

from fengxiang.cli import options


def serve(
    host: Annotated[str | None, typer.Option(help="Default 127.0.0.1.")] = None,
    port: options.Port = None,
    redis: options.Redis = None,
    namespace: options.Namespace = None,
) -> None:
    """Serve the dashboard and its API."""
    import uvicorn

    from fengxiang.cli.servers.process import check_port_is_free
    from fengxiang.dashboard.app import create_app

    settings = options.load_settings(host=host, port=port, redis=redis, namespace=namespace)
    check_port_is_free(settings.port, "the dashboard", "--port", settings.host)
    print(f"Dashboard: http://{settings.host}:{settings.port}", file=sys.stderr)
    uvicorn.run(create_app(settings), host=settings.host, port=settings.port, log_level="warning")
