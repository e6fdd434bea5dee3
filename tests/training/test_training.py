import copy

import pytest
import torch

from fengxiang import Analyzer
from fengxiang.models.folder import ModelFolder
from fengxiang.models.network import Network
from fengxiang.models.tokenizing import TextEncoder
from fengxiang.models.weights import load_network
from fengxiang.schemas.labels import STANCE_OF
from fengxiang.training import metrics, trainer
from fengxiang.training.calibration import calibrate
from fengxiang.training.evaluation import answered, figures_of
from fengxiang.training.examples import to_example
from fengxiang.training.export import save_model
from fengxiang.training.labelled import LabelledRow
from fengxiang.training.objective import Objective

ROWS = [
    LabelledRow(
        text="<b>车把</b>很稳",
        spans=[{"start": 3, "end": 5, "polarity": "positive"}],
        sentiment="positive",
    ),
    LabelledRow(
        text="讨厌这个链条",
        spans=[{"start": 4, "end": 6, "polarity": "negative"}],
        sentiment="negative",
    ),
    LabelledRow(text="要单车不要汽车", topic="单车", stance="favor"),
    LabelledRow(text="要单车不要汽车", topic="汽车", stance="against"),
]


@pytest.fixture
def objective(monkeypatch):
    """A tiny network with random weights."""
    monkeypatch.setattr(trainer, "ENCODER_RATE", 3e-3)
    monkeypatch.setattr(trainer, "HEAD_RATE", 5e-3)
    monkeypatch.setattr(trainer, "BATCH_TOKENS", 40)
    torch.manual_seed(0)
    folder = ModelFolder()
    sizes = {
        "width": 32,
        "attention_heads": 2,
        "feed_forward_width": 64,
        "post_layers": 1,
        "stance_layers": 1,
    }
    config = folder.config.model_copy(update=sizes)
    return Objective(config, Network(config), TextEncoder(folder.tokenizer()))


def test_a_network_learns_all_tasks_and_survives_export(objective, tmp_path):
    trainer.train(
        objective, [to_example(row) for row in ROWS] * 200, tmp_path / "checkpoint", seed=0
    )
    objective.config.transitions = objective.transitions()
    save_model(objective.config, objective.network, ModelFolder().tokenizer(), tmp_path / "model")

    figures = figures_of(answered(Analyzer.load(tmp_path / "model", "cpu"), ROWS))
    assert (
        figures["stance_favg"]
        == figures["sentiment_accuracy"]
        == figures["span_and_polarity_f1"]
        == 1
    )
    reloaded = load_network(ModelFolder(tmp_path / "model")).state_dict()
    torch.testing.assert_close(reloaded, objective.network.state_dict(), atol=0.03, rtol=0)
    assert b"network.py" not in (tmp_path / "model/post.onnx").read_bytes()


def test_a_resumed_run_ends_where_an_unbroken_one_does(objective, tmp_path, monkeypatch):
    monkeypatch.setattr(trainer, "CHECKPOINT_STEPS", 2)
    examples = [to_example(row) for row in ROWS] * 15
    broken, resumed = copy.deepcopy(objective), copy.deepcopy(objective)
    trainer.train(objective, examples, tmp_path / "unbroken", seed=0)

    def interrupt(*_):
        if (tmp_path / "broken").exists():
            raise KeyboardInterrupt

    broken.register_forward_hook(interrupt)
    with pytest.raises(KeyboardInterrupt):
        trainer.train(broken, examples, tmp_path / "broken", seed=0)
    trainer.train(resumed, examples, tmp_path / "broken", seed=0)
    torch.testing.assert_close(resumed.state_dict(), objective.state_dict())


def test_metrics_on_a_worked_example():
    pairs = [("favor", "favor"), ("favor", "against"), ("against", "against"), ("none", "against")]
    assert metrics.mean_f1(pairs, ["favor", "against"]) == pytest.approx((2 / 3 + 1 / 2) / 2)
    assert metrics.share_error(pairs) == pytest.approx((25 + 50) / 2)
    assert metrics.calibration_error(pairs, [0.95, 0.95, 0.55, 0.55]) == pytest.approx(0.25)
    assert metrics.set_f1({1, 2, 3}, {3, 4}) == pytest.approx(0.4)
    assert metrics.lenient_f1({(0, 0, 4), (1, 0, 2)}, {(0, 2, 4)}) == pytest.approx(0.4)


def test_a_bare_repost_counts_against_accuracy_but_not_calibration(analyzer):
    rows = [LabelledRow(text=text, sentiment="positive") for text in ("非常满意", "//@甲:非常满意")]
    alone, both = (figures_of(answered(analyzer, own)) for own in (rows[:1], rows))
    assert both["sentiment_accuracy"] == 0.5
    assert both["sentiment_calibration_error"] == alone["sentiment_calibration_error"]


def test_calibration_makes_scores_as_often_right_as_they_claim(objective):
    """Labels that the network cannot know leave it a third sure of each."""
    rows = [
        LabelledRow(
            text="车把",
            topic="车",
            stance=s,
            sentiment=p,
            spans=[{"start": 0, "end": 2, "polarity": p}],
        )
        for p, s in STANCE_OF.items()
    ]
    examples = [to_example(row) for row in rows]

    def losses():
        return [answers.loss().item() for answers in objective.answers(examples)[0].values()]

    objective.eval()
    before = losses()
    assert min(calibrate(objective, examples).values()) > 3
    assert all(now < then for now, then in zip(losses(), before, strict=True))
