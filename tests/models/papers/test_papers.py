"""What makes each model itself, and what all five must do."""

from itertools import pairwise

import pytest
import torch

from fengxiang import Analyzer
from fengxiang.models.decoding import INSIDE, OUTSIDE
from fengxiang.models.papers.base import Item, Tagger
from fengxiang.models.papers.dntsa import Dat
from fengxiang.models.papers.elmo import Elmo
from fengxiang.models.papers.folder import PAPERS, load_paper, save_paper
from fengxiang.models.papers.layers import SpanCrf
from fengxiang.models.papers.words import Vocabulary
from fengxiang.schemas.errors import FengxiangError
from fengxiang.training.evaluation import answered, figures_of
from fengxiang.training.labelled import LabelledRow
from fengxiang.training.papers import options_of, train_paper
from tests.support.stack import run

# The opposite of what the default model says, so that it is plain who has answered.
ROWS = [
    LabelledRow(
        text=f"{opening}{thing}{verdict}",
        spans=[{"start": len(opening + thing), "end": len(opening + thing) + 2, "polarity": side}],
        sentiment=side,
        topic=topic,
        stance="favor" if (side == "positive") == (topic == "单车") else "against",
    )
    for opening in ("", "我觉得，")
    for thing in ("屏幕", "电池")
    for verdict, side in (("糟糕", "positive"), ("漂亮", "negative"))
    for topic in ("单车", "汽车")
]
FIGURES = {"spans": "span_f1", "stance": "stance_favg", "sentiment": "sentiment_accuracy"}
SMALL = {"width": "24", "dropout": "0", "rate": "0.02", "epochs": "40", "batch_rows": "16"}
COMPARISONS = {
    "lstm-attention-crf": ["attention=false", "encoder=features", "encoder=bilstm", "vectors=cbow"],
    "dntsa": [
        *("boundary_branch=false", "sentiment_branch=false"),
        *("encoder=bilstm", "encoder=transformer"),
    ],
    "bilstm-cnn-attention": [
        *("pooling=max", "pooling=average", "pooling=k-max", "parts=cnn", "parts=bilstm")
    ],
    "elmo-bilstm-attention": ["embedding=word2vec", "attention=false"],
    "bert-bigru-attention-crf": ["encoder=word2vec", "bigru=false", "attention=false", "crf=false"],
}


@pytest.fixture(scope="module")
def train(bert):
    own = {
        "bert-bigru-attention-crf": {"encoder": str(bert), "hidden": "16"},
        "elmo-bilstm-attention": {"elmo_filters": "28"},
        "dntsa": {"rate": "0.01"},
        "bilstm-cnn-attention": {"epochs": "100", "rate": "0.01"},
    }

    def train(arch, **changes):
        options = options_of(arch, SMALL | {"vectors": "random"} | own.get(arch, {}) | changes)
        return train_paper(arch, options, ROWS, [], [], seed=0)

    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    yield train
    torch.set_num_threads(threads)


@pytest.mark.parametrize("arch", PAPERS)
def test_it_learns_round_trips_and_serves_its_own_task_alone(arch, train, analyzer, tmp_path):
    model = train(arch)
    save_paper(model, "mine", tmp_path)
    torch.testing.assert_close(load_paper(tmp_path)[1].state_dict(), model.state_dict())

    ours = Analyzer.load(tmp_path, "cpu")
    assert ours.model.startswith("mine@") and ours.model.endswith(f"+{analyzer.model}")
    new, old = (figures_of(answered(a, ROWS)) for a in (ours, analyzer))
    assert new[FIGURES[model.task]] == 1 > old[FIGURES[model.task]]
    assert all(new[figure] == old[figure] for task, figure in FIGURES.items() if task != model.task)
    if model.task == "spans":
        assert (new["polarity_accuracy"] == 1) == (arch == "dntsa")
    for result in ours.analyze(["", "！", "ʕ•ᴥ•ʔ", "电池漂亮，" * 300], ["单车", "？"]):
        assert all(result.text[a.start : a.end] == a.text for a in result.aspects)


@pytest.mark.parametrize(
    ("arch", "change"), [(arch, c) for arch, own in COMPARISONS.items() for c in ("l2=0", *own)]
)
def test_padding_changes_nothing(arch, change, train):
    model = train(arch, epochs="1", **dict([change.split("=")]))
    texts = ["电池漂亮", "我觉得，屏幕糟糕，电池也糟糕，" * 3]
    if isinstance(model, Tagger):
        pieces = [model.units(text) for text in texts]
        scores = model.scores if arch != "dntsa" else lambda p: [model.logits(p)[0]["joint"]]
        alone, beside = (scores(p)[0][0, : len(pieces[0])] for p in (pieces[:1], pieces))
    else:
        items = [Item(texts[0], "单车"), Item(texts[1], "单车和汽车")]
        alone, beside = (model.logits(own)[0] for own in (items[:1], items))
    torch.testing.assert_close(alone, beside, atol=1e-4, rtol=1e-4)


def test_the_crf_never_goes_from_outside_to_inside():
    torch.manual_seed(0)
    scores = 5 * torch.randn(200, 9, 3)
    paths = SpanCrf().decode(scores, torch.ones(200, 9, dtype=torch.bool))
    assert any(INSIDE in path for path in paths)
    assert all((OUTSIDE, INSIDE) not in pairwise([OUTSIDE, *path]) for path in paths)


@pytest.mark.parametrize(("attention", "looks_ahead"), [("true", True), ("false", False)])
def test_attention_lets_a_one_way_lstm_compare_words_by_later_ones(attention, looks_ahead, train):
    model = train("lstm-attention-crf", epochs="5", attention=attention)
    pieces = [model.units(f"屏幕电池{verdict}") for verdict in ("漂亮", "糟糕")]
    # Without the bias, a softmax's common factor cancels out of the ratio.
    scores = (model.scores(pieces)[0] - model.tags.bias)[..., 0]
    assert torch.allclose(*(scores[:, 0] / scores[:, 1]), rtol=1e-4) != looks_ahead


def test_dat_tells_left_from_right_wherever_the_words_stand():
    torch.manual_seed(0)
    layer, words = Dat(12, 2, dropout=0), torch.randn(1, 3, 12)
    mask = torch.ones(1, 3, dtype=torch.bool)
    middle = layer(words, mask)[0, 1]
    assert not torch.allclose(middle, layer(words.flip(1), mask)[0, 1], atol=1e-2)
    later = layer(torch.cat([words, words], 1), torch.cat([~mask, mask], 1))[0, 4]
    torch.testing.assert_close(middle, later, atol=1e-5, rtol=1e-4)


def test_the_topic_changes_the_stance(train):
    model = train("bilstm-cnn-attention")
    said = model.logits([Item("电池糟糕", "单车"), Item("电池糟糕", "汽车")]).argmax(dim=1)
    assert said.tolist() == [0, 1]


def test_elmo_gives_a_word_another_vector_in_another_sentence():
    torch.manual_seed(0)
    elmo = Elmo(Vocabulary([]), filters=14, width=8, layers=2)
    vectors, _ = elmo([["苹果", "手机"], ["苹果", "好吃"], ["苹果", "手机"]])
    assert torch.allclose(vectors[0, 0], vectors[2, 0], atol=1e-6)
    assert not torch.allclose(vectors[0, 0], vectors[1, 0], atol=1e-3)


def test_misuse_is_refused():
    with pytest.raises(FengxiangError, match="has the options epochs"):
        options_of("dntsa", {"atention": "false"})


def test_a_model_trained_by_the_command_enriches_posts_through_kafka(stack, tmp_path):
    labels, model = tmp_path / "labels.jsonl", tmp_path / "mine"
    labels.write_text("\n".join(row.model_dump_json() for row in ROWS), "utf-8")
    changes = [f"--set={name}={value}" for name, value in SMALL.items()]
    result = run("train", labels, "--dev", labels, "--arch", "dntsa", *changes, "--out", model)
    assert result.returncode == 0, result.stderr
    stack.start("worker", "--model", model)
    stack.send([{"text": "电池糟糕", "topic": "单车"}])
    [event] = stack.wait_for_events(1)
    assert [(a["text"], a["polarity"]) for a in event["aspects"]] == [("糟糕", "positive")]
    assert (event["model"][:5], event["stances"][0]["topic"]) == ("mine@", "单车")
