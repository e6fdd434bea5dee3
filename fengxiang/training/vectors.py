"""Word vectors: trained on the spot, read from a file, or made by a hub encoder."""

from collections.abc import Sequence
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
import torch
from gensim import utils
from gensim.models import KeyedVectors, Word2Vec
from torch import Tensor
from transformers import AutoModel, AutoTokenizer

from fengxiang.ingest.cleaning import fold
from fengxiang.models.papers.base import Options
from fengxiang.models.papers.words import Vocabulary
from fengxiang.models.tokenizing import length_sorted_batches, pad
from fengxiang.schemas.errors import BadFileError, ModelError

MAX_WORDS = 100_000
TRAINED_HERE = "random", "cbow", "skip-gram"
_TRAINED_TOKENS = 8_000_000
_MOST_PASSES = 20
_OWN_WORDS, _LONGEST_SPELLING, _BATCH_TOKENS = 50_000, 16, 2000

Sentences = Sequence[Sequence[str]]


def word_vectors(options: Options, sentences: Sentences, seed: int) -> tuple[Vocabulary, Tensor]:
    """A row for each word of the vocabulary, with entries of a standard deviation of 1."""
    vocabulary = Vocabulary.of(sentences, MAX_WORDS)
    if options.vectors == "random":
        return vocabulary, torch.randn(len(vocabulary), options.width)
    if options.vectors.startswith("hub:"):
        known = _from_encoder(options.vectors.removeprefix("hub:"), sentences, options.width)
    elif options.vectors in TRAINED_HERE:
        known = Word2Vec(
            sentences,
            vector_size=options.width,
            sg=options.vectors == "skip-gram",
            min_count=2,
            max_final_vocab=MAX_WORDS,
            epochs=min(_MOST_PASSES, 1 + _TRAINED_TOKENS // sum(map(len, sentences))),
            seed=seed,
            workers=1,  # with more, the result depends on their timing
        ).wv
    else:
        known = _from_file(Path(options.vectors))
    # Posts are folded, so of Apple and apple the first, which is the commoner, stands for both.
    rows: dict[str, int] = {}
    for word, row in known.key_to_index.items():
        rows.setdefault(fold(word).strip(), row)
    vocabulary = Vocabulary(rows)
    matrix = torch.tensor(known.vectors[[rows[word] for word in vocabulary.words[1:]]])
    matrix -= matrix.mean(dim=0)
    return vocabulary, torch.cat([torch.zeros_like(matrix[:1]), matrix / matrix.std()])


def _from_file(path: Path) -> KeyedVectors:
    """word2vec's files, text or .bin, start with their size; GloVe's have no such line."""
    try:
        with utils.open(path, encoding="utf-8-sig", errors="replace") as file:
            has_header = "".join(file.readline().split()).isdigit()
            # gensim would count blank lines at the end as words.
            filled = filter(str.strip, file)
            count = MAX_WORDS if has_header else 1 + sum(1 for _ in islice(filled, MAX_WORDS - 1))
        if count < 2:
            raise ValueError("it has fewer than two lines")
        known = KeyedVectors.load_word2vec_format(
            path,
            binary=has_header and ".bin" in path.suffixes,
            encoding="utf-8-sig",
            no_header=not has_header,
            limit=count,
        )
        if len(known) < 2 or not known.vector_size or not np.isfinite(known.vectors).all():
            raise ValueError("it needs lines of a word and its numbers, with spaces between")
        return known
    except (OSError, ValueError, EOFError) as error:
        raise BadFileError(
            f"Cannot read word vectors from {path}: {error}. Give a GloVe or word2vec file, "
            f"hub:NAME, or one of {', '.join(TRAINED_HERE)}."
        ) from error


@torch.no_grad()
def _from_encoder(name: str, sentences: Sentences, width: int) -> KeyedVectors:
    """The encoder's output for each word alone, on the text's principal axes that fit the width.

    Its own commonest words are added, as posts will have some that training lacks.
    """
    tokenizer, encoder = open_tokenizer(name), AutoModel.from_pretrained(name)
    used = sorted(set().union(*sentences))
    entries = tokenizer.batch_decode([[i] for i in range(min(len(tokenizer), _OWN_WORDS))])
    words = list(dict.fromkeys([*used, *filter(str.isalnum, map(str.strip, entries))]))
    spellings = tokenizer(words, truncation=True, max_length=_LONGEST_SPELLING).input_ids
    matrix = torch.empty(len(words), encoder.config.hidden_size)
    for batch in length_sorted_batches(list(map(len, spellings)), _BATCH_TOKENS):
        ids, mask = map(torch.from_numpy, pad([spellings[i] for i in batch]))
        states = encoder(ids, attention_mask=mask).last_hidden_state * mask[..., None]
        matrix[batch] = states.sum(dim=1) / mask.sum(dim=1, keepdim=True)
    axes = torch.linalg.eigh(matrix[: len(used)].T.cov()).eigenvectors[:, -width:]
    known = KeyedVectors(axes.shape[1])
    known.add_vectors(words, np.asarray(matrix @ axes))
    return known


def open_tokenizer(encoder: str) -> Any:
    try:
        return AutoTokenizer.from_pretrained(encoder)
    except (OSError, ValueError) as error:
        raise ModelError(f"{encoder} is no folder, and the model hub did not give it.") from error
