"""Scales each head so that its scores are as often right as they claim."""

from collections import defaultdict
from collections.abc import Sequence

import torch
from torch import Tensor
from torch.nn.functional import cross_entropy

from fengxiang.models.tokenizing import length_sorted_batches
from fengxiang.training.examples import Example
from fengxiang.training.objective import Objective

_TEMPERATURES = torch.logspace(-0.5, 0.6, 111)
_BATCH_CHARS = 4000


@torch.no_grad()
def calibrate(objective: Objective, examples: Sequence[Example]) -> dict[str, float]:
    """On examples that it was not trained on. The temperatures go into the heads' weights."""
    logits: dict[str, list[Tensor]] = defaultdict(list)
    labels: dict[str, list[Tensor]] = defaultdict(list)
    lengths = [min(len(example.text), objective.config.longest_chars) for example in examples]
    for batch in length_sorted_batches(lengths, _BATCH_CHARS):
        for task, answers in objective.answers([examples[i] for i in batch])[0].items():
            logits[task].append(answers.logits)
            labels[task].append(answers.labels)
    network, temperatures = objective.network, {}
    heads = {"sentiment": network.post.sentiment, "polarity": network.post.polarity}
    for task, head in (heads | {"stance": network.stance.stance}).items():
        said, true = torch.cat(logits[task]), torch.cat(labels[task])
        best = min(_TEMPERATURES.tolist(), key=lambda t: float(cross_entropy(said / t, true)))
        for parameter in head.parameters():
            parameter.div_(best)
        temperatures[task] = round(best, 2)
    return temperatures
