import pytest
import torch
from gensim.models import KeyedVectors

from fengxiang.schemas.errors import BadFileError, ModelError
from fengxiang.training.papers import options_of
from fengxiang.training.vectors import word_vectors

SIGNS = [[0, 0], [-1, 1], [1, -1]]


def vectors_of(source, sentences=(), **changes):
    options = options_of("dntsa", {"vectors": str(source)} | changes)
    vocabulary, matrix = word_vectors(options, sentences, 0)
    return vocabulary.words, matrix


@pytest.mark.parametrize("packing", ["", ".gz", ".bz2"])
@pytest.mark.parametrize(
    ("name", "form"),
    [("glove.txt", {"write_header": False}), ("w2v.txt", {}), ("w2v.bin", {"binary": True})],
)
def test_vector_files(tmp_path, name, form, packing):
    known, file = KeyedVectors(2), tmp_path / (name + packing)
    known.add_vectors(["屏幕", "电池"], [[1, 2], [3, 0]])
    known.save_word2vec_format(str(file), **form)
    words, matrix = vectors_of(file)
    assert (words, matrix.sign().tolist()) == (["", "屏幕", "电池"], SIGNS)


@pytest.mark.parametrize("header", ["", "4 2\r\n"])
def test_a_files_words_are_folded_as_posts_are(tmp_path, header):
    lines = "Apple 1 2\r\n電池 3 0\r\napple 9 9\r\n電池 9 9\r\n\r\n \r\n"
    (tmp_path / "words.txt").write_bytes((header + lines).encode("utf-8-sig"))
    words, matrix = vectors_of(tmp_path / "words.txt")
    assert (words, matrix.sign().tolist()) == (["", "apple", "电池"], SIGNS)


@pytest.mark.parametrize("text", ["", "a\t1\t2\nb\t3\t0\n", "a 1 nan\nb 3 0\n", "3 2\na 1 2\n"])
def test_a_file_without_usable_vectors_is_refused(tmp_path, text):
    (tmp_path / "words.txt").write_text(text)
    with pytest.raises(BadFileError, match=r"words\.txt"):
        vectors_of(tmp_path / "words.txt")


def test_an_encoder_gives_vectors_to_the_texts_words_and_to_its_own(bert):
    words, matrix = vectors_of(f"hub:{bert}", [["屏幕", "幕屏", "电池漂亮"]], width="8")
    assert {"屏幕", "电池漂亮", "糟"} <= set(words) and matrix.shape == (len(words), 8)
    assert not torch.allclose(matrix[words.index("屏幕")], matrix[words.index("幕屏")], atol=1e-4)


def test_a_source_that_is_not_there_is_named(tmp_path):
    with pytest.raises(BadFileError, match=r"skipgram.*skip-gram"):
        vectors_of("skipgram")
    with pytest.raises(ModelError, match="missing is no folder"):
        vectors_of(f"hub:{tmp_path}/missing")
