"""The GPU runtime: torch in half precision, on padded batches of like length."""

from collections.abc import Sequence

import torch
from torch import Tensor

from fengxiang.models.folder import ModelFolder
from fengxiang.models.network import Network
from fengxiang.models.runtime import Job, Logits
from fengxiang.models.tokenizing import Encoded, Floats, Ints, length_sorted_batches, pad
from fengxiang.models.weights import load_network

_FORWARD_TOKENS = 32_768
_FEWEST_FORWARD_TOKENS = 256


class TorchRuntime:
    batch_tokens = 8 * _FORWARD_TOKENS

    def __init__(
        self, folder: ModelFolder, device: str, dtype: torch.dtype = torch.float16
    ) -> None:
        self._network = load_network(folder).to(device, dtype)
        self._forward_tokens = _FORWARD_TOKENS

    def run(self, jobs: Sequence[Job]) -> list[Logits]:
        while True:
            try:
                return self._run(jobs)
            except torch.OutOfMemoryError as error:
                if self._forward_tokens <= _FEWEST_FORWARD_TOKENS:
                    raise MemoryError("the GPU has no room for a single post") from error
                self._forward_tokens //= 2

    @torch.inference_mode()
    def _run(self, jobs: Sequence[Job]) -> list[Logits]:
        lengths = [len(job.window.token_ids) for job in jobs]
        batches = length_sorted_batches(lengths, self._forward_tokens)
        # Queue every batch before fetching any, so that the device works while the next is padded.
        queued = [self._forward([jobs[i] for i in batch]) for batch in batches]
        results: dict[int, Logits] = {}
        for batch, outputs in zip(batches, queued, strict=True):
            sentiment, tags, polarity, stances = map(_to_host, outputs)
            pairs = iter(stances)
            for row, index in enumerate(batch):
                chars = len(jobs[index].window.char_ids)
                results[index] = Logits(
                    sentiment[row],
                    tags[row, :chars],
                    polarity[row, :chars],
                    [next(pairs) for _ in jobs[index].topics],
                )
        return [results[i] for i in range(len(jobs))]

    def _forward(self, jobs: Sequence[Job]) -> tuple[Tensor, Tensor, Tensor, Tensor]:
        network = self._network
        inputs = post_inputs(network, [job.window for job in jobs])
        states, sentiment, tags, polarity = network.post(**inputs)
        topics = {topic: i for i, topic in enumerate({t for job in jobs for t in job.topics})}
        if not topics:
            return sentiment, tags, polarity, sentiment[:0]

        topic_ids, topic_mask = padded(network, list(topics))
        topic_states = network.post.encode(topic_ids, topic_mask)
        pairs = [(row, topics[topic]) for row, job in enumerate(jobs) for topic in job.topics]
        pairs_at_once = max(1, self._forward_tokens // (states.shape[1] + topic_ids.shape[1]))
        stances = []
        for chunk in _to_device(network, torch.tensor(pairs)).split(pairs_at_once):
            posts, named = chunk.T
            stances.append(
                network.stance(
                    states[posts], topic_states[named], inputs["mask"][posts], topic_mask[named]
                )
            )
        return sentiment, tags, polarity, torch.cat(stances)


def post_inputs(network: Network, texts: Sequence[Encoded]) -> dict[str, Tensor]:
    """The arguments of `network.post`, on its device."""
    token_ids, mask = padded(network, [text.token_ids for text in texts])
    char_ids, char_mask = padded(network, [text.char_ids for text in texts])
    char_tokens, _ = padded(network, [text.char_tokens for text in texts])
    return {
        "token_ids": token_ids,
        "char_ids": char_ids,
        "char_tokens": char_tokens,
        "mask": mask,
        "char_mask": char_mask,
    }


def padded(network: Network, rows: Sequence[Ints | Sequence[int]]) -> tuple[Tensor, Tensor]:
    matrix, mask = (_to_device(network, torch.from_numpy(array)) for array in pad(rows))
    return matrix, mask


def _to_device(network: Network, tensor: Tensor) -> Tensor:
    if network.device.type != "cuda":
        return tensor
    return tensor.pin_memory().to(network.device, non_blocking=True)


def _to_host(tensor: Tensor) -> Floats:
    return tensor.float().cpu().numpy()
