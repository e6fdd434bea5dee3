"""Post ids: Weibo's two forms, and those that a spreadsheet has damaged."""

import hashlib
import re
import string

_BASE62 = string.digits + string.ascii_lowercase + string.ascii_uppercase
_BID = re.compile(r"(?!\d+$)[0-9a-zA-Z]{8,10}")
_WRAPPED_NUMBER = re.compile(r"""'(\d+)|="(\d+)"|(\d{1,16})\.0""")
_SCIENTIFIC = re.compile(r"\d(?:[.,]\d+)?[eE]\+\d+")
_PAST_EXCEL_PRECISION = re.compile(r"\d{15}0+")


def weibo_number(post_id: str) -> str:
    """The numeric form of a base62 bid. Any other id is returned as it is."""
    if not _BID.fullmatch(post_id):
        return post_id
    digits = ""
    # From the right, each four characters hold seven digits.
    for end in range(len(post_id), 0, -4):
        group = 0
        for character in post_id[max(0, end - 4) : end]:
            group = group * 62 + _BASE62.index(character)
        if group >= 10**7:
            return post_id
        digits = f"{group:07}{digits}"
    return str(int(digits))


def tidy(post_id: str) -> str:
    """Without what tools add to carry a long number through a spreadsheet."""
    wrapped = _WRAPPED_NUMBER.fullmatch(post_id.strip())
    return wrapped[1] or wrapped[2] or wrapped[3] if wrapped else post_id.strip()


def is_rounded(post_id: str) -> bool:
    return _SCIENTIFIC.fullmatch(post_id) is not None


def may_be_rounded(post_id: str) -> bool:
    """Excel keeps 15 digits and writes zeros for the rest. One sound id in ten looks the same."""
    return _PAST_EXCEL_PRECISION.fullmatch(post_id) is not None


def identity(source: str, post_id: str, topic: str) -> bytes:
    """A hash of what counts only once."""
    if source == "weibo":
        post_id = weibo_number(post_id)
    named = f"{len(source)}:{source}{len(post_id)}:{post_id}{topic}"
    return hashlib.blake2b(named.encode(), digest_size=10).digest()
