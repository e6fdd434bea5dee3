import gc
import sys
from concurrent.futures import ThreadPoolExecutor
from statistics import fmean

import pytest
import torch
from hypothesis import given

from fengxiang import Analyzer
from fengxiang.cli.sample import sample_texts
from fengxiang.ingest.cleaning import encodable
from fengxiang.models.folder import BUNDLED, ModelFolder
from fengxiang.models.torch_runtime import TorchRuntime
from fengxiang.schemas.errors import BadPostError, ModelError
from fengxiang.schemas.post import MAX_TEXT_CHARS
from fengxiang.schemas.settings import CACHED_TEXTS
from tests.faults.service import StandInRuntime
from tests.support.strategies import weibo_text

TEXTS = sample_texts()[::4]
TOPICS = ["青柚X3", "夜间限行"]


@pytest.mark.parametrize(
    ("text", "flag"),
    [
        ("", "no_text"),
        ("\u200b", "no_text"),
        ("转发微博", "bare_repost"),
        ("此用户未填写评价内容", "no_text"),
    ],
)
def test_no_words_no_opinion(analyzer, text, flag):
    [result] = analyzer.analyze([text], topics=["青柚X3"])
    assert (result.text, result.sentiment, result.aspects, result.flags) == (text, None, [], [flag])
    assert [(s.topic, s.label) for s in result.stances] == [("青柚X3", "none")]


def test_the_chain_is_no_part_of_the_opinion(analyzer):
    alone, chained = analyzer.analyze(["别买", "别买//@样例用户:青柚X3强烈推荐"], ["青柚X3"])
    assert chained.model_copy(update={"text": "别买"}) == alone


def test_a_result_does_not_depend_on_its_batch(analyzer):
    [alone] = analyzer.analyze(["续航还行吧"], TOPICS[:1])
    beside = analyzer.analyze([*[text * 9 for text in TEXTS[:31]], "续航还行吧"], TOPICS)[-1]
    del beside.stances[1]
    assert beside == alone


def test_threads_share_one_analyzer(analyzer):
    with ThreadPoolExecutor(8) as pool:
        results = list(pool.map(lambda _: analyzer.analyze(TEXTS[:16], TOPICS), range(8)))
    assert results == [analyzer.analyze(TEXTS[:16], TOPICS)] * 8


def test_repeated_text_is_scored_once_and_keeps_its_own_offsets(analyzer, monkeypatch):
    cached, jobs = Analyzer.load(device="cpu", cached_texts=2), []
    run = cached.runtime.run
    monkeypatch.setattr(cached.runtime, "run", lambda asked: jobs.extend(asked) or run(asked))
    for texts, topics, scored in [
        (["电池太差", "@小河 電池太差"], TOPICS, 1),
        (["<b>电池</b>太差", "屏幕很好"], TOPICS, 2),
        (["电池太差", "屏幕很好"], TOPICS[::-1], 4),
        (["电池太差"], TOPICS, 5),
    ]:
        assert cached.analyze(texts, topics) == analyzer.analyze(texts, topics)
        assert len(jobs) == scored


def test_the_models_work_is_linear_in_a_posts_length(analyzer, monkeypatch):
    windows, run = [], analyzer.runtime.run
    monkeypatch.setattr(analyzer.runtime, "run", lambda jobs: windows.extend(jobs) or run(jobs))
    text = "屏幕好，电池差，物流快。" * 400
    [result] = analyzer.analyze([text])
    sizes = [len(job.window.char_ids) for job in windows]
    assert max(sizes) <= 160
    assert len(text) <= sum(sizes) <= 1.35 * len(text)
    assert result.aspects[-1].start > len(text) - 12


@given(text=weibo_text)
def test_any_text_gives_aspects_that_lie_in_it(analyzer, text):
    [result] = analyzer.analyze([text], ["话题"])
    assert result.text == encodable(text)
    assert all(a.text and result.text[a.start : a.end] == a.text for a in result.aspects)
    assert result.model_validate_json(result.model_dump_json()) == result


@pytest.mark.parametrize("dtype", [torch.float32, torch.float16])
def test_torch_agrees_with_onnx_runtime(analyzer, dtype):
    folder = ModelFolder()
    texts = [*TEXTS, "", "".join(TEXTS[:12])]
    ours = analyzer.analyze(texts, TOPICS)
    theirs = Analyzer(folder, TorchRuntime(folder, "cpu", dtype)).analyze(texts, TOPICS)
    pairs = list(zip(ours, theirs, strict=True))
    opinions = [
        pair
        for a, b in pairs
        if a.sentiment
        for pair in zip([a.sentiment, *a.stances], [b.sentiment, *b.stances], strict=True)
    ]
    assert fmean(a.label == b.label for a, b in opinions) >= 0.95
    assert fmean(abs(a.score - b.score) for a, b in opinions) <= 0.03
    assert (
        fmean([x.text for x in a.aspects] == [x.text for x in b.aspects] for a, b in pairs) >= 0.9
    )


def test_padding_changes_nothing_in_torch():
    folder = ModelFolder()
    analyzer = Analyzer(folder, TorchRuntime(folder, "cpu", torch.float32))
    [alone] = analyzer.analyze(["续航还行吧"], TOPICS[:1])
    beside = analyzer.analyze([TEXTS[0] * 5, "续航还行吧"], [TOPICS[0], "一个很长很长的话题名称"])[
        1
    ]
    assert [a.text for a in beside.aspects] == [a.text for a in alone.aspects]
    assert beside.stances[0].score == pytest.approx(alone.stances[0].score, abs=2e-4)
    assert beside.sentiment.score == pytest.approx(alone.sentiment.score, abs=2e-4)


def test_the_bundled_model_is_within_its_size():
    assert sum(file.stat().st_size for file in BUNDLED.iterdir()) <= 40_000_000


def test_misuse_is_refused(analyzer, tmp_path):
    with pytest.raises(TypeError, match="lists"):
        analyzer.analyze("屏幕很好")
    with pytest.raises(BadPostError, match="over the limit"):
        analyzer.analyze(["好" * (MAX_TEXT_CHARS + 1)])
    with pytest.raises(ModelError, match=r"lacks config\.json"):
        Analyzer.load(tmp_path)
    with pytest.raises(ModelError, match="no model folder"):
        Analyzer.load(tmp_path / "missing")


def test_memory_levels_off_over_100_000_different_posts():
    """With a stand-in for the network; `python -m benchmarks DATA memory` has the real one."""
    folder, blocks = ModelFolder(), []
    analyzer = Analyzer(folder, StandInRuntime(folder, "cpu", 1), CACHED_TEXTS)
    for start in range(0, 100_000, 20_000):
        analyzer.analyze(f"第{n}条" for n in range(start, start + 20_000))
        gc.collect()
        blocks.append(sys.getallocatedblocks())
    assert blocks[-1] - blocks[0] < 5000


def test_running_out_of_device_memory_splits_the_batch():
    folder = ModelFolder()
    runtime = TorchRuntime(folder, "cpu", torch.float32)
    analyzer, refused = Analyzer(folder, runtime), []
    whole = analyzer.analyze(TEXTS[:24], TOPICS[:1])

    def hold_few_tokens(layer, inputs):
        if inputs[0].shape[:2].numel() > 300:
            refused.append(inputs[0].shape)
            raise torch.OutOfMemoryError

    runtime._network.post.layers[0].register_forward_pre_hook(hold_few_tokens)
    split = analyzer.analyze(TEXTS[:24], TOPICS[:1])
    assert refused
    assert [a.stances[0].label for a in split] == [a.stances[0].label for a in whole]
