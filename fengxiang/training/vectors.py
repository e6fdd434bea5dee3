"""Word vectors: trained on the spot, read from a file, or taken from a hub encoder's inputs."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch
from gensim.models import KeyedVectors, Word2Vec
from torch import Tensor

from fengxiang.models.papers.base import Options
from fengxiang.models.papers.words import Vocabulary
from fengxiang.schemas.errors import BadFileError

MAX_WORDS = 100_000
TRAINED_HERE = "random", "cbow", "skip-gram"
_TRAINED_TOKENS = 8_000_000
_MOST_PASSES = 20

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
    vocabulary = Vocabulary(known.index_to_key)
    matrix = torch.tensor(known[vocabulary.words[1:]])
    matrix -= matrix.mean(dim=0)
    return vocabulary, torch.cat([torch.zeros_like(matrix[:1]), matrix / matrix.std()])


def _from_file(path: Path) -> KeyedVectors:
    """word2vec's files, text or .bin, start with their size; GloVe's have no such line."""
    try:
        with path.open("rb") as file:
            has_header = file.readline(100).replace(b" ", b"").strip().isdigit()
        return KeyedVectors.load_word2vec_format(
            path, binary=path.suffix == ".bin", no_header=not has_header, limit=MAX_WORDS
        )
    except (OSError, ValueError, EOFError) as error:
        raise BadFileError(
            f"Cannot read word vectors from {path}: {error}. Give a GloVe or word2vec file, "
            f"hub:NAME, or one of {', '.join(TRAINED_HERE)}."
        ) from error


def _from_encoder(name: str, sentences: Sentences, width: int) -> KeyedVectors:
    """The mean of a word's pieces, on the principal axes that fit the width."""
    from transformers import AutoModel, AutoTokenizer

    tokenizer = AutoTokenizer.from_pretrained(name)
    pieces = AutoModel.from_pretrained(name).get_input_embeddings().weight.detach()
    whole = {word for word in tokenizer.get_vocab() if word.isalnum()}
    words = sorted(whole.union(*sentences))
    spellings = tokenizer(words, add_special_tokens=False).input_ids
    matrix = torch.stack([pieces[ids or [tokenizer.unk_token_id]].mean(0) for ids in spellings])
    axes = torch.linalg.eigh(matrix.T.cov()).eigenvectors[:, -width:]
    known = KeyedVectors(axes.shape[1])
    known.add_vectors(words, np.asarray(matrix @ axes))
    return known
