"""Writes a model folder. The graphs are traced from the torch network, with int8 operators."""

import copy
import json
import logging
from pathlib import Path

import onnx
import torch
from safetensors.torch import save
from tokenizers import Tokenizer
from torch import Tensor, nn

from fengxiang.models.config import ModelConfig
from fengxiang.models.folder import POST_GRAPH, STANCE_GRAPH, TOKENIZER, WEIGHTS, save_config
from fengxiang.models.network import Attention, Network
from fengxiang.models.weights import EMBEDDING_LEVELS, LINEAR_LEVELS, quantize

# ONNX Runtime reads smaller tensors while it plans the graph, before outside data is loaded.
_INLINE_BYTES = 256


class _Int8Linear(nn.Module):
    def __init__(self, linear: nn.Linear) -> None:
        super().__init__()
        rows, scale = quantize(linear.weight, LINEAR_LEVELS)
        self.columns = nn.Buffer(rows.T.contiguous())
        self.scale = nn.Buffer(scale)
        self.bias = linear.bias

    def forward(self, inputs: Tensor) -> Tensor:
        operands = inputs, self.columns, self.scale, None, self.bias
        return _runtime_operator("DynamicQuantizeMatMul", operands, len(self.scale))


class _RowScaledInt8Linear(_Int8Linear):
    """Around the feed-forward layer, the sentinel tokens are ten times as large as the rest, and
    one scale for the whole input would leave the rest four bits."""

    def __init__(self, linear: nn.Linear, signed: bool) -> None:
        super().__init__(linear)
        self.signed = signed

    def forward(self, inputs: Tensor) -> Tensor:
        size = (inputs.abs() if self.signed else inputs).amax(dim=-1, keepdim=True).clamp_min(1)
        operands = inputs * size.reciprocal(), self.columns, self.scale
        product = _runtime_operator("DynamicQuantizeMatMul", operands, len(self.scale))
        return product * size + self.bias


class _Int8Embedding(nn.Module):
    def __init__(self, embedding: nn.Embedding) -> None:
        super().__init__()
        self.rows, self.scale = map(nn.Buffer, quantize(embedding.weight, EMBEDDING_LEVELS))

    def forward(self, ids: Tensor) -> Tensor:
        rows = nn.functional.embedding(ids, self.rows)
        return rows.float() * nn.functional.embedding(ids, self.scale[:, None])


class _FusedAttention(nn.Module):
    def __init__(self, attention: Attention) -> None:
        super().__init__()
        self.heads = attention.heads

    def forward(self, query_key_value: Tensor, mask: None) -> Tensor:
        parts = query_key_value.chunk(3, dim=2)
        return _runtime_operator(
            "MultiHeadAttention", parts, parts[0].shape[2], num_heads=self.heads
        )


def save_model(config: ModelConfig, network: Network, tokenizer: Tokenizer, out: Path) -> None:
    # It warns of every vision operator that it cannot register.
    logging.getLogger("torch.onnx").setLevel(logging.ERROR)
    out.mkdir(parents=True, exist_ok=True)
    network = copy.deepcopy(network).cpu().eval()
    for module in list(network.modules()):
        for name, child in module.named_children():
            if isinstance(child, nn.Linear) and name in ("expand", "contract"):
                setattr(module, name, _RowScaledInt8Linear(child, signed=name == "expand"))
            elif isinstance(child, nn.Linear):
                setattr(module, name, _Int8Linear(child))
            elif isinstance(child, nn.Embedding):
                setattr(module, name, _Int8Embedding(child))
            elif isinstance(child, Attention):
                setattr(module, name, _FusedAttention(child))

    save_config(config, out)
    tokenizer.save(str(out / TOKENIZER), pretty=False)
    (out / WEIGHTS).write_bytes(save(network.state_dict()))
    tokens, chars, other_chars = (torch.zeros(1, n, dtype=torch.long) for n in (5, 7, 7))
    post, topic = (torch.zeros(1, n, config.width) for n in (5, 7))
    post_inputs = {"token_ids": tokens, "char_ids": chars, "char_tokens": other_chars}
    _save_graph(network, "post", post_inputs, out / POST_GRAPH)
    _save_graph(network, "stance", {"post": post, "topic": topic}, out / STANCE_GRAPH)


def _runtime_operator(
    name: str, operands: tuple[Tensor | None, ...], width: int, **attributes: int
) -> Tensor:
    first = operands[0]
    assert first is not None
    return torch.onnx.ops.symbolic(
        f"com.microsoft::{name}",
        operands,
        dict(attributes),
        dtype=first.dtype,
        shape=(*first.shape[:-1], width),
        version=1,
    )


def _save_graph(network: Network, part: str, inputs: dict[str, Tensor], path: Path) -> None:
    program = torch.onnx.export(
        network.get_submodule(part),
        kwargs=inputs,
        dynamic_shapes={name: {1: torch.export.Dim.DYNAMIC} for name in inputs},
        opset_version=20,
        dynamo=True,
        verbose=False,
    )
    assert program is not None
    model = program.model_proto
    graph = model.graph
    # The exporter's notes hold stack traces with the paths of the machine that trained.
    for item in (graph, *graph.node, *graph.input, *graph.output, *graph.value_info):
        item.ClearField("metadata_props")

    places = _tensor_places(path.with_name(WEIGHTS))
    for tensor in graph.initializer:
        tensor.ClearField("metadata_props")
        place = places.get(f"{part}.{tensor.name}")
        if place and len(place) > _INLINE_BYTES:
            onnx.external_data_helper.set_external_data(tensor, WEIGHTS, place.start, len(place))
            tensor.ClearField("raw_data")
    path.write_bytes(model.SerializeToString())


def _tensor_places(path: Path) -> dict[str, range]:
    """Each tensor's bytes in a safetensors file, so that the graphs can point at them."""
    with path.open("rb") as file:
        header = json.loads(file.read(int.from_bytes(file.read(8), "little")))
        data_start = file.tell()
    return {
        name: range(*(data_start + offset for offset in entry["data_offsets"]))
        for name, entry in header.items()
    }
