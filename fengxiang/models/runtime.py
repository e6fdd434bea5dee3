"""What a runtime does, and the choice of one."""

import ctypes
from collections.abc import Sequence
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Protocol

from fengxiang.models.folder import ModelFolder
from fengxiang.models.tokenizing import Encoded, Floats
from fengxiang.schemas.errors import ModelError
from fengxiang.schemas.settings import Device

if TYPE_CHECKING:
    from fengxiang.models.verdicts import Specialist

TopicTokens = tuple[int, ...]


@dataclass(frozen=True, slots=True)
class Job:
    """One window of a post, and the topics to score it for."""

    window: Encoded
    topics: Sequence[TopicTokens]


@dataclass(frozen=True, slots=True)
class Logits:
    sentiment: Floats
    tags: Floats
    """A row for each character, as has `polarity`."""
    polarity: Floats
    stances: Sequence[Floats]


class Runtime(Protocol):
    batch_tokens: int
    """How much work at a time keeps it busy."""

    def run(self, jobs: Sequence[Job]) -> list[Logits]:
        """Results in the order of the jobs. Blocks; may be called from several threads."""


def open_runtime(folder: ModelFolder, device: Device, threads: int | None) -> Runtime:
    if _uses_cuda(device):
        from fengxiang.models.torch_runtime import TorchRuntime

        return TorchRuntime(folder, "cuda")

    from fengxiang.models.onnx_runtime import OnnxRuntime

    return OnnxRuntime(folder, threads)


def open_specialist(folder: Path, device: Device, threads: int | None) -> "Specialist":
    if not all(map(find_spec, ("torch", "torchcrf", "transformers"))):
        raise ModelError(f"{folder} needs the train extra: pip install 'fengxiang[train]'.")

    import torch

    from fengxiang.models.papers.folder import PaperSpecialist, load_paper

    if threads:
        torch.set_num_threads(threads)
    name, model = load_paper(folder)
    return PaperSpecialist(model.to("cuda" if _uses_cuda(device) else "cpu"), name)


def _uses_cuda(device: Device) -> bool:
    if device == "cpu":
        return False
    if (obstacle := _cuda_obstacle()) and device == "cuda":
        raise ModelError(f"Cannot run on CUDA: {obstacle}.")
    return not obstacle


def _cuda_obstacle() -> str | None:
    if find_spec("torch") is None:
        return "torch is missing; install Fengxiang with its gpu extra"
    # Importing torch takes seconds, so first ask whether there is a driver at all.
    try:
        ctypes.CDLL("libcuda.so.1")
    except OSError:
        return "no NVIDIA driver was found"

    import torch

    return None if torch.cuda.is_available() else "torch sees no GPU"
