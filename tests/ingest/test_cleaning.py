import pytest
from hypothesis import given

from fengxiang.ingest.cleaning import clean, fold
from tests.support.strategies import weibo_text


@pytest.mark.parametrize(
    ("original", "own"),
    [
        ('<a href="/t"><span class="x">#晴川#</span></a>真好<br />再来', "#晴川#真好 再来"),
        ('气人<span><img alt=[怒] src="e.png" /></span>', "气人[怒]"),
        ("一般&hellip;&quot;还行&quot;&amp;凑合", '一般…"还行"&凑合'),
        ("a<b 而且 c>d", "a<b 而且 c>d"),
        ("看这里 http://example.invalid/a?b=1很好", "看这里 很好"),
        ("回复@小河:不同意", "不同意"),
        ("@小河 @Li_Lei-2 快来看", "快来看"),
        ("写信到a@example.invalid没人回", "写信到a@example.invalid没人回"),
        ("好\u200b用\ufeff\xa0\xa0得很\ue627\u200b\u200b", "好用 得很"),
        ("👨‍👩‍👧喜欢", "👨‍👩‍👧喜欢"),
        ("ＩＰｈｏｎｅ１５，價格並不貴", "iphone15,价格并不贵"),
        ("详情见O网页链接", "详情见"),
        ("买了OPPO网页链接", "买了oppo"),
        ("广告多L小河的微博视频", "广告多"),
        ("apple的微博视频不错", "apple的微博视频不错"),
        ("太重 [组图共2张] 原图 ", "太重"),
        ("说完了 收起全文d", "说完了"),
        ("请读全文", "请读全文"),
        ("转发理由:不赞成 \n原始用户: 小河\n转发内容: 新规", "不赞成"),
    ],
)
def test_only_the_authors_words_remain(original, own):
    assert clean(original).own.text == own


@pytest.mark.parametrize(
    "ending",
    ["...全文", " ...\n全文", "…展开全文c", " 展开全文", " 展开c", '...<a href="/s">全文</a>'],
)
def test_a_post_that_was_cut_short_says_so(ending):
    cleaned = clean("先说缺点" + ending)
    assert (cleaned.own.text, cleaned.is_truncated) == ("先说缺点", True)


@pytest.mark.parametrize(
    "link", ["//@小河:", "//@小河 :", "//@小河：", "//<a href='/n/x'>@小河</a>:"]
)
def test_the_chain_is_quoted_without_its_names(link):
    cleaned = clean(f"别买{link}强烈推荐//@大山:同意")
    assert (cleaned.own.text, cleaned.quoted, cleaned.is_repost) == ("别买", "强烈推荐 同意", True)


@pytest.mark.parametrize(
    "text", ["转发微博", "轉發微博", "Repost", "//@小河:好", "转发微博//@小河:好"]
)
def test_a_bare_repost_has_no_words(text):
    cleaned = clean(text)
    assert (cleaned.own.text, cleaned.is_repost) == ("", True)


def test_offsets_lead_back_through_every_change():
    original = "<b>@小河 </b>\u200b螢幕&amp;ＣＰＵ  都好"
    own = clean(original).own
    assert own.text == "萤幕&cpu 都好"
    assert original[slice(*own.original_span(0, 6))] == "螢幕&amp;ＣＰＵ"


@given(weibo_text)
def test_the_map_is_in_order_and_within_the_original(text):
    own = clean(text).own
    assert len(own.text) == len(own.starts) == len(own.ends)
    assert list(own.starts) == sorted(own.starts)
    assert all(
        0 <= start < end <= len(text) for start, end in zip(own.starts, own.ends, strict=True)
    )
    assert len(fold(text)) == len(text)
