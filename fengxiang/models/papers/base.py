"""What every paper's model is: a tagger of spans, or a classifier of posts."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Annotated, ClassVar, Generic, Literal, NamedTuple, TypeVar

import torch
from pydantic import BaseModel, ConfigDict, Field, NonNegativeFloat, PositiveFloat, PositiveInt
from torch import Tensor, nn
from torch.nn.functional import cross_entropy

from fengxiang.models.decoding import BEGIN, INSIDE, OUTSIDE
from fengxiang.models.papers.layers import SpanCrf
from fengxiang.models.papers.words import UNKNOWN, Unit, Vocabulary, words_of
from fengxiang.models.tokenizing import Floats, pad
from fengxiang.models.verdicts import Choice, Span

Dropout = Annotated[float, Field(ge=0, lt=1)]


class Options(BaseModel):
    model_config = ConfigDict(extra="forbid")

    epochs: PositiveInt
    batch_rows: PositiveInt = 32
    rate: PositiveFloat = 2e-3
    l2: NonNegativeFloat = 0
    dropout: Dropout = 0.5
    word_dropout: Dropout = 0.05
    width: PositiveInt = 100
    """Of a word vector. One from a file keeps its own."""
    vectors: str = "skip-gram"
    """random, cbow, skip-gram, a GloVe or word2vec file, or hub:NAME for an encoder's."""
    tune_vectors: bool = True
    """Of skip-gram and cbow. Random vectors always learn, and those from elsewhere never do."""


class Item(NamedTuple):
    """Cleaned text, with its labels when training."""

    text: str
    topic: str = ""
    label: int = 0
    spans: Sequence[tuple[int, int, int | None]] = ()


Own = TypeVar("Own", bound=Options)


class Paper(nn.Module, ABC, Generic[Own]):
    task: ClassVar[Literal["spans", "stance", "sentiment"]]
    options_type: ClassVar[type[Options]]

    def __init__(self, options: Own, vocabulary: Vocabulary) -> None:
        super().__init__()
        self.options = options
        self.vocabulary = vocabulary
        self.words = nn.Embedding(len(vocabulary), options.width)
        self.dropout = nn.Dropout(options.dropout)

    @abstractmethod
    def forward(self, items: Sequence[Item]) -> dict[str, Tensor]:
        """The losses, summed over the batch."""

    @property
    def device(self) -> torch.device:
        return self.words.weight.device

    def rate_of(self, parameter: str) -> float:
        return self.options.rate

    def embed(self, sentences: Sequence[Sequence[str]]) -> tuple[Tensor, Tensor]:
        """Vectors, which are zero in the padding, and the mask."""
        ids, mask = self.vocabulary.ids(sentences, self.device)
        if self.training:
            dropped = torch.rand(ids.shape, device=ids.device) < self.options.word_dropout
            ids = ids.masked_fill(dropped, UNKNOWN)
        return self.dropout(self.words(ids)) * mask[..., None], mask


class Classifier(Paper[Own]):
    @abstractmethod
    def logits(self, items: Sequence[Item]) -> Tensor:
        """Of the task's three labels."""

    def forward(self, items: Sequence[Item]) -> dict[str, Tensor]:
        labels = torch.tensor([item.label for item in items], device=self.device)
        return {self.task: cross_entropy(self.logits(items).float(), labels, reduction="sum")}

    def predict(self, items: Sequence[Item]) -> list[Floats]:
        return list(self.logits(items).float().softmax(dim=1).cpu().numpy())


class Tagger(Paper[Own]):
    task = "spans"
    longest: ClassVar[int] = 256
    """A longer post is read in pieces of this many units."""

    @abstractmethod
    def losses(self, pieces: list[list[Unit]], items: list[Item]) -> dict[str, Tensor]:
        """Each piece's item has its spans."""

    @abstractmethod
    def spans(self, pieces: list[list[Unit]]) -> list[list[Span]]:
        """Of each piece, in the offsets of its text."""

    def units(self, text: str) -> list[Unit]:
        return words_of(text)

    def forward(self, items: Sequence[Item]) -> dict[str, Tensor]:
        pieces, owners = self._pieces(items)
        return self.losses(pieces, [items[i] for i in owners]) if pieces else {}

    def predict(self, items: Sequence[Item]) -> list[list[Span]]:
        found: list[list[Span]] = [[] for _ in items]
        pieces, owners = self._pieces(items)
        for owner, spans in zip(owners, self.spans(pieces) if pieces else [], strict=True):
            found[owner] += spans
        return found

    def padded(self, rows: Sequence[Sequence[int]]) -> Tensor:
        return torch.from_numpy(pad(rows)[0]).to(self.device)

    def _pieces(self, items: Sequence[Item]) -> tuple[list[list[Unit]], list[int]]:
        pieces, owners = [], []
        for owner, units in enumerate(self.units(item.text) for item in items):
            for i in range(0, len(units), self.longest):
                pieces.append(units[i : i + self.longest])
                owners.append(owner)
        return pieces, owners


class Extractor(Tagger[Own]):
    """A tagger over begin, inside and outside. The default model gives its spans their polarity."""

    crf: SpanCrf | None

    @abstractmethod
    def scores(self, pieces: list[list[Unit]]) -> tuple[Tensor, Tensor]:
        """Of each unit's tags, and the mask."""

    def losses(self, pieces: list[list[Unit]], items: list[Item]) -> dict[str, Tensor]:
        rows = [[OUTSIDE] * len(units) for units in pieces]
        for row, units, item in zip(rows, pieces, items, strict=True):
            for start, end, _ in item.spans:
                for n, i in enumerate(touched(units, start, end)):
                    row[i] = INSIDE if n else BEGIN
        (scores, mask), tags = self.scores(pieces), self.padded(rows)
        if self.crf:
            return {"spans": self.crf.loss(scores, tags, mask)}
        return {"spans": cross_entropy(scores[mask].float(), tags[mask], reduction="sum")}

    def spans(self, pieces: list[list[Unit]]) -> list[list[Span]]:
        scores, mask = self.scores(pieces)
        rows = self.crf.decode(scores, mask) if self.crf else scores.argmax(dim=2).tolist()
        return [
            joined(units, [(tag != OUTSIDE, tag == BEGIN, None) for tag in row])
            for units, row in zip(pieces, rows, strict=True)
        ]


def touched(units: Sequence[Unit], start: int, end: int) -> list[int]:
    return [i for i, unit in enumerate(units) if unit.start < end and start < unit.end]


def joined(units: Sequence[Unit], tags: Sequence[tuple[bool, bool, Choice | None]]) -> list[Span]:
    """A tag says whether its unit is in a span, whether it begins one, and with what polarity."""
    spans: list[Span] = []
    is_open = False
    for unit, (is_inside, begins, polarity) in zip(units, tags, strict=False):
        if is_inside and is_open and not begins:
            spans[-1] = spans[-1][0], unit.end, spans[-1][2]
        elif is_inside:
            spans.append((unit.start, unit.end, polarity))
        is_open = is_inside
    return spans


def texts_of(pieces: Sequence[Sequence[Unit]]) -> list[list[str]]:
    return [[unit.text for unit in units] for units in pieces]
