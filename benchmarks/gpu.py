"""Checks and times the GPU path: `python -m benchmarks.gpu DATA`."""

from pathlib import Path
from statistics import fmean

import torch
import typer

from benchmarks.corpora import TOPICS, Corpora
from benchmarks.model import rate
from benchmarks.plain_build import PlainBuild
from fengxiang import Analyzer
from fengxiang.models.folder import ModelFolder
from fengxiang.models.torch_runtime import TorchRuntime


def main(data: Path, posts: int = 50_000, device: str = "cuda") -> None:
    """With `--device cpu --posts 100`, it only shows that the script and the torch path run."""
    folder, on_gpu = ModelFolder(), device == "cuda"
    ours = Analyzer(folder, TorchRuntime(folder, device, torch.half if on_gpu else torch.float))
    texts = Corpora(data, posts).texts("ordinary posts", posts)
    reference = Analyzer.load(device="cpu").analyze(texts[:1000], TOPICS[:1])
    pairs = list(zip(ours.analyze(texts[:1000], TOPICS[:1]), reference, strict=True))
    agreement = {
        "stance": [a.stances[0].label == b.stances[0].label for a, b in pairs],
        "sentiment": [
            a.sentiment.label == b.sentiment.label for a, b in pairs if a.sentiment and b.sentiment
        ],
        "aspects": [[x.text for x in a.aspects] == [x.text for x in b.aspects] for a, b in pairs],
    }
    print(torch.cuda.get_device_name() if on_gpu else "No GPU")
    for name, same in agreement.items():
        print(f"Same {name} as int8 on the CPU: {fmean(same):.1%} of posts")
    speed = rate(ours, texts, TOPICS[:1])
    plain = PlainBuild("cuda" if on_gpu else "fp32").rate(texts[: posts // 5], TOPICS[:1])
    print(f"Analyzer {speed:,.0f}/s: {speed / plain:.1f}x the plain build ({plain:,.0f}/s)")


if __name__ == "__main__":
    typer.run(main)
