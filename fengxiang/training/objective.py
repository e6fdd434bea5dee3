"""The loss of a batch in which each example has labels for only some of the tasks."""

from collections.abc import Sequence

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


class Objective(nn.Module):
    def __init__(self, config: ModelConfig, network: Network, encoder: TextEncoder) -> None:
        super().__init__()
        self.config = config
        self.network = network
        self.encoder = encoder
        self.crf = CRF(TAGS, batch_first=True)

    def forward(self, examples: Sequence[Example]) -> dict[str, Tensor]:
        """Each task's loss, summed over the batch."""
        posts = self.encoder.encode([e.text[: self.config.window_chars] for e in examples])
        inputs = post_inputs(self.network, posts)
        states, sentiment, tags, polarity = self.network.post(**inputs)
        return (
            self._sentiment_loss(examples, sentiment.float())
            | self._span_losses(examples, tags.float(), polarity.float(), inputs["char_mask"])
            | self._stance_loss(examples, states, inputs["mask"])
        )

    def transitions(self) -> Transitions:
        return Transitions(
            first=self.crf.start_transitions.tolist(),
            between=self.crf.transitions.tolist(),
            last=self.crf.end_transitions.tolist(),
        )

    def _sentiment_loss(self, examples: Sequence[Example], logits: Tensor) -> dict[str, Tensor]:
        losses = []
        for example, row in zip(examples, logits, strict=True):
            if example.sentiment:
                label = [POLARITIES.index(example.sentiment)]
                loss = _classification_loss(row[None], label)
                if example.two_class:
                    leaning = _classification_loss(row[None, :2], label)
                    loss = torch.lerp(leaning, loss, _PUSH_FROM_NEUTRAL)
                losses.append(loss)
        return {"sentiment": torch.stack(losses).sum()} if losses else {}

    def _span_losses(
        self, examples: Sequence[Example], scores: Tensor, polarity: Tensor, char_mask: Tensor
    ) -> dict[str, Tensor]:
        rows = [row for row, example in enumerate(examples) if example.spans is not None]
        if not rows:
            return {}
        tags = torch.zeros_like(char_mask, dtype=torch.long)
        span_logits, span_labels = [], []
        for row in rows:
            for span in examples[row].spans or []:
                if span.end <= self.config.window_chars:
                    tags[row, span.start] = BEGIN
                    tags[row, span.start + 1 : span.end] = INSIDE
                    if span.polarity:
                        span_logits.append(polarity[row, span.start : span.end].mean(dim=0))
                        span_labels.append(POLARITIES.index(span.polarity))
        used = rows, slice(max(len(examples[row].text) for row in rows))
        losses = {"spans": -_SPAN_WEIGHT * self.crf(scores[used], tags[used], char_mask[used])}
        if span_labels:
            loss = _classification_loss(torch.stack(span_logits), span_labels)
            losses["polarity"] = _POLARITY_WEIGHT * loss
        return losses

    def _stance_loss(
        self, examples: Sequence[Example], states: Tensor, mask: Tensor
    ) -> dict[str, Tensor]:
        pairs = [(row, *pair) for row, example in enumerate(examples) for pair in example.stances]
        if not pairs:
            return {}
        rows = [row for row, _, _ in pairs]
        topics = self.encoder.encode([fold(t)[: self.config.topic_chars] for _, t, _ in pairs])
        topic_ids, topic_mask = padded(self.network, [topic.token_ids for topic in topics])
        topic_states = self.network.post.encode(topic_ids, topic_mask)
        logits = self.network.stance(states[rows], topic_states, mask[rows], topic_mask)
        labels = [STANCES.index(label) for _, _, label in pairs]
        return {"stance": _classification_loss(logits.float(), labels)}


def _classification_loss(logits: Tensor, labels: list[int]) -> Tensor:
    targets = torch.tensor(labels, device=logits.device)
    return cross_entropy(logits, targets, reduction="sum", label_smoothing=_SMOOTHING)
