"""Trains one of the published models from the start."""

import copy
import random
import sys
from collections.abc import Callable, Mapping, Sequence
from typing import Any, TypeVar

import torch
from pydantic import ValidationError
from torch import Tensor, nn

from fengxiang.ingest.cleaning import fold
from fengxiang.models.papers.base import Item, Options, Paper, Tagger
from fengxiang.models.papers.bert_bigru_attention_crf import WORD2VEC, BertBigruAttentionCrfOptions
from fengxiang.models.papers.elmo import Elmo
from fengxiang.models.papers.elmo_bilstm_attention import ElmoBilstmAttentionOptions
from fengxiang.models.papers.folder import PAPERS, build
from fengxiang.models.papers.words import Vocabulary, words_of
from fengxiang.schemas.errors import BadFileError, FengxiangError, summarize
from fengxiang.schemas.labels import POLARITIES, STANCES
from fengxiang.training import metrics, trainer
from fengxiang.training.examples import to_example
from fengxiang.training.labelled import LabelledRow
from fengxiang.training.vectors import (
    MAX_WORDS,
    TRAINED_HERE,
    Sentences,
    open_tokenizer,
    word_vectors,
)

_POOL_BATCHES = 20
_LANGUAGE_WORDS, _LANGUAGE_ROWS, _LANGUAGE_RATE = 40, 64, 3e-3

Row = TypeVar("Row")


def options_of(arch: str, changes: Mapping[str, str]) -> Options:
    if arch not in PAPERS:
        raise FengxiangError(f"--arch is one of {', '.join(PAPERS)}.")
    kind = PAPERS[arch].options_type
    try:
        return kind.model_validate(changes)
    except ValidationError as error:
        known = ", ".join(kind.model_fields)
        raise FengxiangError(f"{summarize(error)}. {arch} has the options {known}.") from error


def train_paper(
    arch: str,
    options: Options,
    rows: Sequence[LabelledRow],
    dev_rows: Sequence[LabelledRow],
    unlabelled: Sequence[str],
    seed: int,
) -> Paper[Any]:
    """`unlabelled` is cleaned text to pretrain on. The best epoch on `dev_rows` is kept."""
    task = PAPERS[arch].task
    items, dev = _items(task, rows), _items(task, dev_rows)
    if not items:
        raise BadFileError(f"{arch} learns from rows with {task}, and there are none.")
    torch.manual_seed(seed)
    rng = random.Random(seed)
    # Topics twice, since a word that is seen only once stays unknown.
    topics = sorted({item.topic for item in items} - {""})
    texts = [*dict.fromkeys([*unlabelled, *(item.text for item in items)]), *topics * 2]
    model = _pretrained(arch, options, [[w.text for w in words_of(t)] for t in texts], rng)
    epochs = [
        _steps(items, options.batch_rows, lambda i: len(i.text), rng) for _ in range(options.epochs)
    ]
    best: tuple[float, dict[str, Tensor]] = -1.0, {}

    def keep_the_best(steps_done: int) -> None:
        nonlocal best
        if dev and steps_done % len(epochs[0]) == 0:
            if (score := _score(model.eval(), dev)) >= best[0]:
                best = score, copy.deepcopy(model.state_dict())
            model.train()

    groups = [{"params": [p], "lr": model.rate_of(name)} for name, p in model.named_parameters()]
    optimizer = torch.optim.AdamW(groups, weight_decay=options.l2, fused=True)
    steps = [step for epoch in epochs for step in epoch]
    trainer.run(model, steps, optimizer, None, seed, keep_the_best)
    model.load_state_dict(best[1] or model.state_dict())
    return model


def _pretrained(
    arch: str, options: Options, sentences: Sentences, rng: random.Random
) -> Paper[Any]:
    device = "cuda" if torch.cuda.is_available() else "cpu"
    if isinstance(options, BertBigruAttentionCrfOptions) and options.encoder != WORD2VEC:
        tokenizer = open_tokenizer(options.encoder).backend_tokenizer
        return build(arch, options, Vocabulary([]), tokenizer).to(device)
    if isinstance(options, ElmoBilstmAttentionOptions) and options.embedding == "elmo":
        model = build(arch, options, Vocabulary.of(sentences, MAX_WORDS)).to(device)
        assert isinstance(model.elmo, Elmo)
        _pretrain_language(model.elmo, sentences, options.elmo_epochs, rng)
        return model
    print(f"Word vectors: {options.vectors}", file=sys.stderr)
    vocabulary, matrix = word_vectors(options, sentences, rng.randrange(2**31))
    options.width = matrix.shape[1]
    model = build(arch, options, vocabulary)
    # Frozen, the words that training never meets stay in step with the rest.
    is_tuned = options.vectors == "random" or (
        options.tune_vectors and options.vectors in TRAINED_HERE
    )
    model.words = nn.Embedding.from_pretrained(matrix, freeze=not is_tuned)
    return model.to(device)


class _LanguageModel(nn.Module):
    def __init__(self, elmo: Elmo) -> None:
        super().__init__()
        self.elmo = elmo

    def forward(self, sentences: Sentences) -> dict[str, Tensor]:
        return {"language": self.elmo.language_loss(sentences)}


def _pretrain_language(elmo: Elmo, sentences: Sentences, epochs: int, rng: random.Random) -> None:
    size = _LANGUAGE_WORDS
    pieces = [words[i : i + size] for words in sentences for i in range(0, len(words) - 1, size)]
    if steps := [step for _ in range(epochs) for step in _steps(pieces, _LANGUAGE_ROWS, len, rng)]:
        optimizer = torch.optim.AdamW(elmo.parameters(), _LANGUAGE_RATE, fused=True)
        trainer.run(_LanguageModel(elmo), steps, optimizer, None, rng.randrange(2**31))


def _steps(
    rows: Sequence[Row], size: int, length: Callable[[Row], int], rng: random.Random
) -> list[list[Row]]:
    """One epoch, a batch a step. Sorting within a pool keeps padding low."""
    shuffled, pool = rng.sample(rows, len(rows)), size * _POOL_BATCHES
    ordered = [
        r for i in range(0, len(rows), pool) for r in sorted(shuffled[i : i + pool], key=length)
    ]
    steps = [ordered[i : i + size] for i in range(0, len(rows), size)]
    return rng.sample(steps, len(steps))


def _items(task: str, rows: Sequence[LabelledRow]) -> list[Item]:
    items = []
    for example in map(to_example, rows):
        if task == "spans" and example.spans is not None:
            spans = [
                (s.start, s.end, s.polarity and POLARITIES.index(s.polarity)) for s in example.spans
            ]
            items.append(Item(example.text, spans=spans))
        elif task == "sentiment" and example.sentiment:
            items.append(Item(example.text, label=POLARITIES.index(example.sentiment)))
        elif task == "stance":
            items += [Item(example.text, fold(t), STANCES.index(s)) for t, s in example.stances]
    return items


@torch.no_grad()
def _score(model: Any, dev: Sequence[Item]) -> float:
    """Span F1, with polarity where the model gives one; or else macro F1."""
    dev = sorted(dev, key=lambda item: len(item.text))
    said = [answer for i in range(0, len(dev), 64) for answer in model.predict(dev[i : i + 64])]
    if not isinstance(model, Tagger):
        pairs = [(str(item.label), str(own.argmax())) for item, own in zip(dev, said, strict=True)]
        return metrics.mean_f1(pairs, sorted({true for true, _ in pairs}))
    true = {
        (i, start, end): label for i, item in enumerate(dev) for start, end, label in item.spans
    }
    found = {
        (i, start, end): choice for i, spans in enumerate(said) for start, end, choice in spans
    }
    hits = sum(
        span in true and (choice is None or true[span] in (None, choice.label))
        for span, choice in found.items()
    )
    return metrics.f1(hits, len(true), len(found))
