"""An alert in words."""

from fengxiang.schemas.alert import AlertKind, Finding

_ENGLISH: dict[AlertKind, str] = {
    "surge": "{topic}: {observed:,.0f} posts in {minutes} minutes, where {expected:,.0f} is usual.",
    "swing": "{topic}: the share {side} went from {expected:.0%} to {observed:.0%} "
    "({sample:,} posts in {minutes} minutes).",
    "complaint": "{topic}: complaints about {subject} rose from {expected:.0%} to {observed:.0%} "
    "of posts ({sample:,} in {minutes} minutes).",
    "silence": "No post has come through for {observed:g} minutes. Check the crawler and workers.",
}
_CHINESE: dict[AlertKind, str] = {
    "surge": "{topic}：{minutes} 分钟内有 {observed:,.0f} 条，平时约 {expected:,.0f} 条。",
    "swing": "{topic}：{side}占比从 {expected:.0%} 变为 {observed:.0%}"
    "（{minutes} 分钟，{sample:,} 条）。",
    "complaint": "{topic}：对“{subject}”的批评从 {expected:.0%} 升至 {observed:.0%}"
    "（{minutes} 分钟，{sample:,} 条）。",
    "silence": "已有 {observed:g} 分钟没有新帖子，请检查爬虫和 worker。",
}


def in_english(finding: Finding) -> str:
    return _filled(_ENGLISH, finding, "in favor" if finding.figure == "favor" else "against")


def in_chinese(finding: Finding) -> str:
    return _filled(_CHINESE, finding, "支持" if finding.figure == "favor" else "反对")


def _filled(templates: dict[AlertKind, str], finding: Finding, side: str) -> str:
    minutes = round((finding.end - finding.start).total_seconds() / 60)
    return templates[finding.kind].format(**vars(finding), minutes=minutes, side=side)
