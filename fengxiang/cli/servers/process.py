"""A child process that never outlives its parent."""

import os
import socket
import subprocess
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import Self

from fengxiang.schemas.errors import ServerError

LOOPBACK = "127.0.0.1"
_START_TIMEOUT_S = 120
_STOP_TIMEOUT_S = 20
# Its input closes when this process dies, however it dies.
_WATCHDOG = f"""
read -r _
kill "$0"
for _ in $(seq {_STOP_TIMEOUT_S}); do kill -0 "$0" || exit; sleep 1; done
kill -9 "$0"
"""


class Child:
    def __init__(
        self,
        name: str,
        command: Sequence[str | Path],
        log: Path,
        environment: Mapping[str, str] | None = None,
        cwd: Path | None = None,
    ) -> None:
        self.name = name
        self.log = log
        # In sessions of their own, so that Ctrl-C reaches only us, and we stop them in order.
        with log.open("ab") as output:
            self.process = subprocess.Popen(
                command,
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
                cwd=cwd,
                env={**os.environ, **(environment or {})},
                start_new_session=True,
            )
        self._watchdog = subprocess.Popen(
            ["/bin/sh", "-c", _WATCHDOG, str(self.process.pid)],
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            start_new_session=True,
        )

    def check_running(self) -> None:
        if (code := self.process.poll()) is not None:
            raise ServerError(f"{self.name} stopped with status {code}; see {self.log}.")

    def ready(self, is_ready: Callable[[], bool]) -> Self:
        """Blocks until `is_ready`. If that never comes, the child is stopped."""
        deadline = time.monotonic() + _START_TIMEOUT_S
        with ExitStack() as on_failure:
            on_failure.callback(self.close)
            while not is_ready():
                self.check_running()
                if time.monotonic() > deadline:
                    raise ServerError(f"{self.name} did not start in time; see {self.log}.")
                time.sleep(0.1)
            on_failure.pop_all()
        return self

    def close(self) -> None:
        self.process.terminate()
        try:
            self.process.wait(_STOP_TIMEOUT_S)
        except subprocess.TimeoutExpired:
            self.process.kill()
            self.process.wait()
        self._watchdog.kill()
        self._watchdog.communicate()


def check_port_is_free(port: int, use: str, setting: str, host: str = LOOPBACK) -> None:
    try:
        socket.create_server((host, port), family=socket.getaddrinfo(host, port)[0][0]).close()
    except OSError as error:
        raise ServerError(
            f"Port {port} on {host}, for {use}, is taken or not allowed. Stop what uses it, or "
            f"choose another with {setting}."
        ) from error


def free_port() -> int:
    with socket.create_server((LOOPBACK, 0)) as listener:
        return int(listener.getsockname()[1])


def is_listening(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex((LOOPBACK, port)) == 0
