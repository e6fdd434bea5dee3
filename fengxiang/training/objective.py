"""The loss of a batch in which each example has labels for only some of the tasks."""

from collections.abc import Sequence
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn.functional import cross_entropy
from torchcrf import CRF

from fengxiang.ingest.cleaning import fold
from fengxiang.models.config import ModelConfig, Transitions
from fengxiang.models.decoding import BEGIN, INSIDE
from fengxiang.models.network import TAGS, Network
from fengxiang.models.tokenizing import TextEncoder
from fengxiang.models.torch_runtime import padded, post_inputs
from fengxiang.schemas.labels import POLARITIES, STANCES
from fengxiang.training.examples import Example

_SMOOTHING = 0.03
_SPAN_WEIGHT = 0.5
_POLARITY_WEIGHT = 0.7
# A two-class row says little about neutral; with no push at all, plain reviews drift to it.
_PUSH_FROM_NEUTRAL = 0.3


class Answers(NamedTuple):
    logits: Tensor
    labels: Tensor

    def loss(self) -> Tensor:
        return cross_entropy(self.logits, self.labels, reduction="sum", label_smoothing=_SMOOTHING)


class Objective(nn.Module):
    def __init__(self, config: ModelConfig, network: Network, encoder: TextEncoder) -> None:
        super().__init__()
        self.config = config
        self.network = network
        self.encoder = encoder
        self.crf = CRF(TAGS, batch_first=True)
        if config.transitions != Transitions():
            self.crf.start_transitions.data = torch.tensor(config.transitions.first)
            self.crf.transitions.data = torch.tensor(config.transitions.between)
            self.crf.end_transitions.data = torch.tensor(config.transitions.last)

    def forward(self, examples: Sequence[Example]) -> dict[str, Tensor]:
        """Each task's loss, summed over the batch."""
        answers, tag_scores, char_mask = self.answers(examples)
        losses = {task: own.loss() for task, own in answers.items()}
        if "polarity" in losses:
            losses["polarity"] *= _POLARITY_WEIGHT
        if two_class := [
            i for i, e in enumerate(e for e in examples if e.sentiment) if e.two_class
        ]:
            logits, labels = (part[two_class] for part in answers["sentiment"])
            excess = Answers(logits, labels).loss() - Answers(logits[:, :2], labels).loss()
            losses["sentiment"] -= (1 - _PUSH_FROM_NEUTRAL) * excess
        return losses | self._span_loss(examples, tag_scores, char_mask)

    def answers(self, examples: Sequence[Example]) -> tuple[dict[str, Answers], Tensor, Tensor]:
        """The answers to each kind of label that the batch has; the tag scores, and their mask."""
        size = self.config.longest_chars
        inputs = post_inputs(self.network, self.encoder.encode([e.text[:size] for e in examples]))
        states, sentiment, tags, polarity = self.network.post(**inputs)
        pairs = {
            "sentiment": [
                (sentiment[row], POLARITIES.index(example.sentiment))
                for row, example in enumerate(examples)
                if example.sentiment
            ],
            "polarity": [
                (polarity[row, s.start : s.end].float().mean(dim=0), POLARITIES.index(s.polarity))
                for row, example in enumerate(examples)
                for s in example.spans or []
                if s.polarity and s.end <= size
            ],
            "stance": self._stances(examples, states, inputs["mask"]),
        }
        answers = {
            task: Answers(
                torch.stack([logits for logits, _ in own]).float(),
                torch.tensor([label for _, label in own], device=states.device),
            )
            for task, own in pairs.items()
            if own
        }
        return answers, tags.float(), inputs["char_mask"]

    def transitions(self) -> Transitions:
        return Transitions(
            first=self.crf.start_transitions.tolist(),
            between=self.crf.transitions.tolist(),
            last=self.crf.end_transitions.tolist(),
        )

    def _span_loss(
        self, examples: Sequence[Example], scores: Tensor, char_mask: Tensor
    ) -> dict[str, Tensor]:
        rows = [row for row, example in enumerate(examples) if example.spans is not None]
        if not rows:
            return {}
        tags = torch.zeros_like(char_mask, dtype=torch.long)
        for row in rows:
            for span in examples[row].spans or []:
                if span.end <= self.config.longest_chars:
                    tags[row, span.start] = BEGIN
                    tags[row, span.start + 1 : span.end] = INSIDE
        used = rows, slice(max(len(examples[row].text) for row in rows))
        return {"spans": -_SPAN_WEIGHT * self.crf(scores[used], tags[used], char_mask[used])}

    def _stances(
        self, examples: Sequence[Example], states: Tensor, mask: Tensor
    ) -> list[tuple[Tensor, int]]:
        pairs = [(row, *pair) for row, example in enumerate(examples) for pair in example.stances]
        if not pairs:
            return []
        rows = [row for row, _, _ in pairs]
        topics = self.encoder.encode([fold(t)[: self.config.topic_chars] for _, t, _ in pairs])
        topic_ids, topic_mask = padded(self.network, [topic.token_ids for topic in topics])
        topic_states = self.network.post.encode(topic_ids, topic_mask)
        logits = self.network.stance(states[rows], topic_states, mask[rows], topic_mask)
        return [(row, STANCES.index(label)) for row, (*_, label) in zip(logits, pairs, strict=True)]
