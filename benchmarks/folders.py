"""Model folders in the worker: `python -m benchmarks.folders DATA FOLDER...`."""

from pathlib import Path

import typer

from benchmarks import model
from benchmarks.corpora import TOPICS, Corpora, as_posts
from benchmarks.rig import open_rig
from fengxiang import Analyzer
from fengxiang.workers.status import recent_events


def main(data: Path, folders: list[Path], posts: int = 200) -> None:
    texts = Corpora(data, posts).texts("ordinary posts", posts)
    default = model.rate(Analyzer.load(device="cpu", cached_texts=0), texts, TOPICS[:1])
    print(f"The default model: {default:.0f}/s")
    with open_rig() as servers:
        for folder in folders:
            analyzer, rig = Analyzer.load(folder, "cpu", cached_texts=0), servers.fresh()
            speed = model.rate(analyzer, texts, TOPICS[:1])
            rig.send(as_posts(texts))
            with rig.start("fengxiang", "worker", "--model", str(folder)) as worker:
                rig.drain(worker, rig.settings.group("workers"), len(texts))
            events = recent_events(rig.settings, 100 * len(texts))
            enriched = sum(event.model == analyzer.model for event in events)
            print(f"{folder}: {speed:.0f}/s, {speed / default:.0%} of the default; ", end="")
            print(f"{enriched} of {len(texts)} posts enriched through Kafka", flush=True)


if __name__ == "__main__":
    typer.run(main)
