"""Weibo text as the model reads it, in training and in serving alike."""

import html
import re
from dataclasses import dataclass

import opencc

from fengxiang.ingest.mapped_text import MappedText

# Only tags that Weibo and shops emit: "a<b, c>d" is somebody's text.
_TAG = re.compile(r"</?(a|b|br|div|em|i|img|p|span|strong)(?:\s[^<>]*=[^<>]*|\s*/?)>", re.I)
_EMOTICON_ALT = re.compile(r"""alt=["']?(\[[^\]\s]{1,12}\])""")
_ENTITY = re.compile(r"&(?:#\d{1,7}|#[xX][0-9a-fA-F]{1,6}|[A-Za-z]{2,8});")
_EMOJI = "\u2600-\u27bf\ufe0f\U0001f000-\U0001faff"
_INVISIBLE = re.compile(
    "[\x00-\x08\x0e-\x1f\x7f-\x84\x86-\x9f\xad\u200b\u200c\u200e\u200f\u202a-\u202e\u2060-\u2069"
    f"\ud800-\uf8ff\ufeff\ufffc\ufffd]+|\u200d(?![{_EMOJI}])"
)
SURROGATE = re.compile("[\ud800-\udfff]")
_FULL_WIDTH = {code: code - 0xFEE0 for code in range(0xFF01, 0xFF5F)} | {
    ord("İ"): ord("i")  # the one letter whose lower case is two code points
}
_TO_SIMPLIFIED = opencc.OpenCC("t2s")

_CHAIN_START = re.compile(r"// ?@|\s(?:原始用户|转发内容):")
_CUT_SHORT = re.compile(
    r"(?:(?:\.{3}|…{1,2})\s{0,3}(?:展开全文c?|全文|展开c?)|展开全文c?|展开c)\s*$"
)
_NOISE = re.compile(
    r"""
      https?://[!-~]+
    | ^\s*转发理由:
    | 原始用户:\ ?\S* | 转发内容:
    | (?://\ ?|回复\ ?)@[\w\-·]{1,30}\ ?:?
    | (?<![a-z0-9])@[\w\-·]{1,30}:? | @[\w\-·]{1,30}(?![\w.]):?
    | (?:收起全文d?|收起d)\s*$
    | (?:(?<![a-z])o)?网页链接
    | (?<![a-z])l[^\sl,。!?]{1,30}的(?:微博|秒拍)视频
    | \[组图共\d+张\] | (?<=\s)原图(?=\s|$)
    """,
    re.VERBOSE,
)
_SPACE = re.compile(r"\s{2,}|[^\S ]")
_NO_LETTER = re.compile(r"[\W_]+")
_BARE_REPOST = frozenset({"转发微博", "转发微博。", "转发", "repost", "快转微博"})
_PLACEHOLDERS = frozenset({"此用户未填写评价内容", "此用户没有填写评价。", "此用户没有填写评论!"})


@dataclass(frozen=True, slots=True)
class Cleaned:
    original: str
    """The post as it came, but for halves of surrogate pairs, which UTF-8 cannot hold."""
    own: MappedText
    """The author's own words: the only part that carries their opinion. May be empty."""
    quoted: str
    """The repost chain, which helps decide the topic."""
    is_repost: bool
    is_truncated: bool
    """The crawler got only the start of the post."""


def encodable(text: str) -> str:
    """Crawlers that cut text in UTF-16 leave halves of emoji behind."""
    return SURROGATE.sub("\ufffd", text)


def fold(text: str) -> str:
    """Half width, lower case and simplified script, with the length unchanged."""
    folded = _INVISIBLE.sub(lambda match: " " * len(match[0]), text).translate(_FULL_WIDTH).lower()
    simplified: str = _TO_SIMPLIFIED.convert(folded)
    return simplified if len(simplified) == len(folded) else folded


def letters(text: str) -> str:
    """Folded, and without spaces or marks, so that spellings of one word are equal."""
    return _NO_LETTER.sub("", fold(text))


def clean(original: str) -> Cleaned:
    whole = MappedText.of(original).replace(_TAG, _tag_text)
    whole = whole.replace(_ENTITY, lambda match: html.unescape(match[0])).replace(_INVISIBLE, "")
    whole = whole.respell(fold(whole.text))

    chain = _CHAIN_START.search(whole.text)
    own_length = chain.start() if chain else len(whole.text)
    uncut = whole.slice(0, own_length)
    cut = uncut.replace(_CUT_SHORT, "")
    own = cut.replace(_NOISE, " ").replace(_SPACE, " ").strip()
    is_bare = own.text in _BARE_REPOST
    if is_bare or own.text in _PLACEHOLDERS:
        own = own.slice(0, 0)
    return Cleaned(
        original=encodable(original),
        own=own,
        quoted=_SPACE.sub(" ", _NOISE.sub(" ", whole.text[own_length:])).strip(),
        is_repost=is_bare or chain is not None,
        is_truncated=cut is not uncut,
    )


def _tag_text(tag: re.Match[str]) -> str:
    if emoticon := _EMOTICON_ALT.search(tag[0]):
        return emoticon[1]
    return " " if tag[1].lower() in ("br", "div", "p") else ""
