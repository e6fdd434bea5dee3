"""Fits one topic's lesson: logistic regression that is drawn toward the network's own answer."""

from collections import Counter
from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import cross_entropy, embedding_bag

from fengxiang.ingest.cleaning import clean
from fengxiang.models.analyzer import Analyzer
from fengxiang.models.lessons import Lesson, grams, network_features
from fengxiang.models.verdicts import Question, opinions
from fengxiang.schemas.labels import STANCES
from fengxiang.training.labelled import LabelledRow

# The priors' precisions. Corrections are a skewed sample, so a few must not move the whole topic.
_NETWORK_PENALTY, _GRAM_PENALTY = 8.0, 0.03
_MAX_GRAMS = 100_000


def fit_lesson(analyzer: Analyzer, topic: str, rows: Sequence[LabelledRow]) -> Lesson:
    """The rows have words of their own, and a stance toward the topic."""
    texts = [clean(row.text).own.text for row in rows]
    answers = analyzer.logits([Question(text, (topic,)) for text in texts])
    features = torch.tensor(np.array([network_features(*opinions(own)) for own in answers]))
    labels = torch.tensor([STANCES.index(row.stance or "none") for row in rows])

    present = [grams(text) for text in texts]
    common = Counter(gram for own in present for gram in own).most_common(_MAX_GRAMS)
    index = {gram: i for i, (gram, _) in enumerate(common)}
    kept = [[index[gram] for gram in own if gram in index] for own in present]
    ids = torch.tensor([i for own in kept for i in own])
    starts = torch.tensor([0, *map(len, kept[:-1])]).cumsum(0)
    norms = torch.tensor([[len(own) ** 0.5] for own in present])

    from_network = torch.zeros(features.shape[1], len(STANCES), requires_grad=True)
    from_grams = torch.zeros(len(index), len(STANCES), requires_grad=True)
    optimizer = torch.optim.LBFGS(
        [from_network, from_grams], max_iter=150, history_size=10, line_search_fn="strong_wolfe"
    )

    def loss() -> Tensor:
        optimizer.zero_grad()
        wording = embedding_bag(ids, from_grams, starts, mode="sum") / norms
        logits = features[:, :3] + features @ from_network + wording
        prior = _NETWORK_PENALTY * from_network.square().sum()
        prior += _GRAM_PENALTY * from_grams.square().sum()
        value = cross_entropy(logits, labels, reduction="sum") + prior / 2
        value.backward()
        return value

    optimizer.step(loss)
    weights = from_grams.detach().double().round(decimals=3).tolist()
    return Lesson(
        from_network=from_network.tolist(), from_grams=dict(zip(index, weights, strict=True))
    )
