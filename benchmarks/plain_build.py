"""The baseline: three BERT-base models in transformers, batched and length-sorted.

Untrained heads take as long as trained ones.
"""

import tempfile
import warnings
from collections.abc import Callable, Sequence
from pathlib import Path
from time import perf_counter
from typing import Any, Literal

import onnxruntime
import torch
import transformers
from onnxruntime.quantization import quantize_dynamic
from transformers import (
    AutoModelForSequenceClassification,
    AutoModelForTokenClassification,
    AutoTokenizer,
)

from fengxiang.models.onnx_runtime import usable_cores

ENCODER = "google-bert/bert-base-chinese"
_INPUTS = "input_ids", "attention_mask", "token_type_ids"

Predict = Callable[[Any], object]


class PlainBuild:
    def __init__(self, kind: Literal["fp32", "int8", "cuda"]) -> None:
        torch.set_num_threads(usable_cores())
        transformers.logging.set_verbosity_error()
        self._tokenizer = AutoTokenizer.from_pretrained(ENCODER)
        # On a CPU, padding soon costs more than batching saves.
        self._batch_size = 256 if kind == "cuda" else 8
        classifier = AutoModelForSequenceClassification
        models = [
            head.from_pretrained(ENCODER, num_labels=3).eval()
            for head in (AutoModelForTokenClassification, classifier, classifier)
        ]
        self._aspects, self._sentiment, self._stance = (
            _in_onnx_runtime(model) if kind == "int8" else _in_torch(model, kind == "cuda")
            for model in models
        )
        self.rate(["预热"] * 2, ["预热"])

    def rate(self, texts: Sequence[str], topics: Sequence[str]) -> float:
        """Posts a second."""
        options = {"padding": True, "truncation": True, "return_tensors": "pt"}
        started = perf_counter()
        ordered = sorted(texts, key=len)
        for i in range(0, len(ordered), self._batch_size):
            batch = ordered[i : i + self._batch_size]
            alone = self._tokenizer(batch, **options)
            self._aspects(alone)
            self._sentiment(alone)
            for topic in topics:
                self._stance(self._tokenizer([topic] * len(batch), batch, **options))
        return len(texts) / (perf_counter() - started)


def _in_torch(model: Any, on_gpu: bool) -> Predict:
    if on_gpu:
        model.half().cuda()
    return torch.inference_mode()(
        lambda inputs: model(**inputs.to(model.device)).logits.argmax(dim=-1).tolist()
    )


def _in_onnx_runtime(model: Any) -> Predict:
    example = {name: torch.ones(2, 9, dtype=torch.long) for name in _INPUTS}
    shapes = {name: dict.fromkeys((0, 1), torch.export.Dim.DYNAMIC) for name in _INPUTS}
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = usable_cores()
    # Three sessions' spinning threads would take each other's cores.
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")
    with tempfile.TemporaryDirectory() as folder, warnings.catch_warnings(action="ignore"):
        program = torch.onnx.export(model, kwargs=example, dynamic_shapes=shapes, verbose=False)
        assert program is not None
        graph, small = program.model_proto, Path(folder, "int8.onnx")
        graph.graph.ClearField("value_info")
        quantize_dynamic(graph, small, op_types_to_quantize=["MatMul"])
        session = onnxruntime.InferenceSession(small, options)
    return lambda inputs: session.run(None, {n: inputs[n].numpy() for n in _INPUTS})[0].argmax(-1)
