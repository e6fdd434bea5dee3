"""The worker with no model, against Quix Streams."""

from benchmarks.corpora import Corpora, as_posts
from benchmarks.rig import open_rig, rate

_CONTENDERS = {
    "Worker with a constant model": ("benchmarks.constant_worker", "worker"),
    "Quix Streams, with our code for each post": ("benchmarks.quix_worker", "full"),
    "Quix Streams, only copying fields": ("benchmarks.quix_worker", "bare"),
}


def against_quix_streams(corpora: Corpora) -> None:
    posts, rates = as_posts(corpora.mixed), []
    with open_rig() as servers:
        for name, command in _CONTENDERS.items():
            rig = servers.fresh()
            rig.send(posts)
            with rig.start(*command) as worker:
                rates.append(rate(rig.drain(worker, rig.settings.group("workers"), len(posts))))
            print(f"{name}: {rates[-1]:,.0f}/s (ours is {rates[0] / rates[-1]:.2f}x)", flush=True)
