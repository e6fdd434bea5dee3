"""The CPU runtime: int8 ONNX Runtime, with no torch.

Each window runs alone, on one core. Activations are quantized per tensor, so sharing a tensor
would make a post's result depend on its neighbours; alone, it also needs no padding.
"""

import os
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import lru_cache

import numpy as np
import onnxruntime

from fengxiang.models.folder import POST_GRAPH, STANCE_GRAPH, WEIGHTS, ModelFolder
from fengxiang.models.runtime import Job, Logits, TopicTokens
from fengxiang.models.tokenizing import Encoded, Floats

_CACHED_TOPICS = 2048
_BATCH_TOKENS_PER_THREAD = 8192


class OnnxRuntime:
    def __init__(self, folder: ModelFolder, threads: int | None = None) -> None:
        onnxruntime.disable_telemetry_events()
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        # Every length would otherwise keep a memory plan of its own.
        options.enable_mem_pattern = False
        weights = (folder.path / WEIGHTS).read_bytes()
        options.add_external_initializers_from_files_in_memory([WEIGHTS], [weights], [len(weights)])
        self._post, self._stance = (
            onnxruntime.InferenceSession(
                (folder.path / graph).read_bytes(),
                options,
                providers=["CPUExecutionProvider"],
                # The fused kernel takes four times as long as the two that it replaces.
                disabled_optimizers=["SkipLayerNormFusion"],
            )
            for graph in (POST_GRAPH, STANCE_GRAPH)
        )
        threads = threads or usable_cores()
        self.batch_tokens = _BATCH_TOKENS_PER_THREAD * threads
        self._pool = ThreadPoolExecutor(threads)
        self._topic_states = lru_cache(_CACHED_TOPICS)(self._read_topic)

    def run(self, jobs: Sequence[Job]) -> list[Logits]:
        # Longest first, so that the threads finish together.
        order = sorted(range(len(jobs)), key=lambda i: -len(jobs[i].window.token_ids))
        futures = {i: self._pool.submit(self._run_one, jobs[i]) for i in order}
        return [futures[i].result() for i in range(len(jobs))]

    def _run_one(self, job: Job) -> Logits:
        states, sentiment, tags, polarity = self._read(job.window)
        stances = [
            self._stance.run(None, {"post": states, "topic": self._topic_states(topic)})[0][0]
            for topic in job.topics
        ]
        return Logits(sentiment[0], tags[0], polarity[0], stances)

    def _read_topic(self, topic: TopicTokens) -> Floats:
        unused_char = np.zeros(1, np.int64)
        return self._read(Encoded(np.array(topic), unused_char, unused_char))[0]

    def _read(self, text: Encoded) -> list[Floats]:
        inputs = {
            "token_ids": text.token_ids[None],
            "char_ids": text.char_ids[None],
            "char_tokens": text.char_tokens[None],
        }
        outputs: list[Floats] = self._post.run(None, inputs)
        return outputs


def usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
