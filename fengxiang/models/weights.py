"""Weights as stored: matrices in int8 with a scale for each row, the rest as they are."""

from pathlib import Path

import torch
from safetensors.torch import load_file
from torch import Tensor

from fengxiang.models.folder import WEIGHTS, ModelFolder
from fengxiang.models.network import Network

# Seven bits: with eight, int8 products saturate on processors without VNNI and answers change.
LINEAR_LEVELS = 63
EMBEDDING_LEVELS = 127


def quantize(matrix: Tensor, levels: int) -> tuple[Tensor, Tensor]:
    scale = matrix.detach().abs().amax(dim=1).clamp_min(1e-12) / levels
    return (matrix.detach() / scale[:, None]).round().to(torch.int8), scale


@torch.no_grad()
def dither(network: Network) -> None:
    """Makes the next rounding unbiased. Fine-tuning starts from whole levels and moves a weight by
    less than half of one, which plain rounding would undo."""
    for module in network.modules():
        if isinstance(module, torch.nn.Linear):
            largest = module.weight.abs().amax(dim=1, keepdim=True)
            noise = (torch.rand_like(module.weight) - 0.5) * largest / LINEAR_LEVELS
            module.weight.add_(noise).clamp_(-largest, largest)


def load_network(folder: ModelFolder) -> Network:
    with torch.device("meta"):
        network = Network(folder.config)
    network.load_state_dict(_dequantized(folder.path / WEIGHTS), assign=True)
    return network.eval()


def _dequantized(path: Path) -> dict[str, Tensor]:
    stored = load_file(path)
    for name in list(stored):
        module, _, kind = name.rpartition(".")
        if kind in ("rows", "columns"):
            matrix = stored.pop(name) if kind == "rows" else stored.pop(name).T.contiguous()
            stored[f"{module}.weight"] = matrix * stored.pop(f"{module}.scale")[:, None]
    return stored
