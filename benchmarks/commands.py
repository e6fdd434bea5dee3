"""Whole commands, from a cold start."""

import os
import random
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from statistics import median

from pydantic import BaseModel

from benchmarks.corpora import Corpora, as_posts
from benchmarks.rig import open_rig
from fengxiang.models.folder import BUNDLED
from fengxiang.training.corpus import LEFT_OUT_TOPIC, is_first_reply
from fengxiang.training.labelled import LabelledRow, read_labelled
from fengxiang.training.teaching import comparison


def analyze(corpora: Corpora) -> None:
    runs = [_run("analyze", "--text", "屏幕很好，电池太差", "--topic", "手机") for _ in range(5)]
    print(f"One post: {median(seconds for seconds, _ in runs):.2f} s, peak {runs[0][1]} MB")
    for count, file in _files(corpora):
        _report(count, *_run("analyze", file))


def send(corpora: Corpora) -> None:
    with open_rig() as rig:
        for count, file in _files(corpora):
            _report(count, *_run("send", file, environment=rig.environment))


def train(corpora: Corpora) -> None:
    for name, counts in (("stance/cmtcsd", (300, 3000)), ("spans/atepc_phone", (150, 1500))):
        rows = read_labelled(corpora.data / name / "train.jsonl.gz")
        for count in counts:
            with tempfile.TemporaryDirectory() as folder:
                file = Path(folder, "labels.jsonl")
                _write(file, rows[:count])
                seconds, peak = _run("train", file, "--out", Path(folder, "model"))
            print(f"{count:,} rows of {name}: {seconds:.0f} s, peak {peak} MB", flush=True)


def teach(corpora: Corpora) -> None:
    """What 300 labels gain on the topic that the default model never saw."""
    taught, test = (_left_out(corpora, split) for split in ("train", "test"))
    with tempfile.TemporaryDirectory() as folder:
        file, out = Path(folder, "labels.jsonl"), Path(folder, "model")
        _write(file, random.Random(0).sample(taught, 300))
        seconds, peak = _run("train", file, "--out", out)
        print(f"300 labels: {seconds:.0f} s, peak {peak} MB; on {len(test)} test posts:")
        print(comparison(BUNDLED, out, test))


def _left_out(corpora: Corpora, split: str) -> list[LabelledRow]:
    rows = read_labelled(corpora.data / f"stance/cmtcsd/{split}.jsonl.gz")
    return [row for row in rows if row.topic == LEFT_OUT_TOPIC and is_first_reply(row)]


def _write(file: Path, rows: Sequence[BaseModel]) -> None:
    file.write_text("\n".join(row.model_dump_json() for row in rows), "utf-8")


def _files(corpora: Corpora) -> Iterator[tuple[int, Path]]:
    for count in (len(corpora.mixed) // 10, len(corpora.mixed)):
        with tempfile.TemporaryDirectory() as folder:
            file, posts = Path(folder, "posts.jsonl"), as_posts(corpora.mixed[:count])
            _write(file, posts)
            yield count, file


def _report(count: int, seconds: float, peak: int) -> None:
    print(f"{count:,} posts: {seconds:.1f} s, {count / seconds:,.0f}/s, peak {peak} MB", flush=True)


def _run(*arguments: str | Path, environment: Mapping[str, str] | None = None) -> tuple[float, int]:
    """Seconds, and the peak of memory in megabytes. Linux only."""
    started, peak = time.perf_counter(), 0
    process = subprocess.Popen(
        [sys.executable, "-m", "fengxiang", *arguments],
        env={**os.environ, "FENGXIANG_CACHED_TEXTS": "0", **(environment or {})},
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
    )
    # Not getrusage, whose peak starts from this process's own.
    status = Path(f"/proc/{process.pid}/status")
    while process.poll() is None:
        if high := status.read_text().partition("VmHWM:")[2]:
            peak = int(high.split()[0]) // 1024
        time.sleep(0.02)
    if process.returncode:
        raise SystemExit(f"fengxiang {arguments[0]} ended with status {process.returncode}")
    return time.perf_counter() - started, peak
