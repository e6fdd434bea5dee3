"""Orderly stops."""

import signal
from threading import Event


def stop_event() -> Event:
    """Set by Ctrl-C or SIGTERM."""
    stop = Event()
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: stop.set())
    return stop
