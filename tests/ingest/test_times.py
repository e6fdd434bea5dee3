from contextlib import suppress
from datetime import datetime

import pytest
from hypothesis import given
from hypothesis import strategies as st

from fengxiang.ingest.times import EARLIEST, parse_time
from fengxiang.schemas.errors import BadPostError

SEEN_AT = datetime.fromisoformat("2026-01-01T00:30:00+08:00")


@pytest.mark.parametrize(
    ("written", "beijing"),
    [
        ("2025-03-08T09:00:07", "2025-03-08 09:00:07"),
        ("2025-03-08T01:00:07Z", "2025-03-08 09:00:07"),
        ("2025-03-08 09:00:07+08:00", "2025-03-08 09:00:07"),
        ("2025-03-08 09:00", "2025-03-08 09:00"),
        ("2025-03-08", "2025-03-08 00:00"),
        ("Sat Mar 08 09:00:07 +0800 2025", "2025-03-08 09:00:07"),
        ("Sat Mar 08 01:00:07 +0000 2025", "2025-03-08 09:00:07"),
        ("Sat Mar 08 09:00:07 CST 2025", "2025-03-08 09:00:07"),
        ("2025/3/8 9:03", "2025-03-08 09:03"),
        ("2025/3/8 下午 3:03", "2025-03-08 15:03"),
        ("25/03/2025 09:00", "2025-03-25 09:00"),
        ("2024年03月07日 09:00", "2024-03-07 09:00"),
        ("2024年3月7日9时5分", "2024-03-07 09:05"),
        ("1741395607", "2025-03-08 09:00:07"),
        ("1741395607000", "2025-03-08 09:00:07"),
        ("45724.375", "2025-03-08 09:00"),
        ("刚刚", "2026-01-01 00:30"),
        ("30秒前", "2026-01-01 00:29:30"),
        ("5分钟前", "2026-01-01 00:25"),
        ("2小时前", "2025-12-31 22:30"),
        ("今天 00:10", "2026-01-01 00:10"),
        ("今天00:10", "2026-01-01 00:10"),
        ("昨天 21:05", "2025-12-31 21:05"),
        ("12-31", "2025-12-31 00:00"),
        ("01-01", "2026-01-01 00:00"),
        ("02-29", "2024-02-29 00:00"),
        ("03月07日 09:00", "2025-03-07 09:00"),
    ],
)
def test_spellings(written, beijing):
    assert parse_time(written, SEEN_AT) == datetime.fromisoformat(f"{beijing}+08:00")


@pytest.mark.parametrize(
    ("written", "cause"),
    [
        ("01/02/2024", "more than one day"),
        ("09:00", "not a time"),
        ("2025-13-45", "not a time"),
        ("7", "not a time"),
        ("soon", "not a time"),
        ("1970-01-01", "before 1990"),
    ],
)
def test_what_would_be_a_guess_is_refused(written, cause):
    with pytest.raises(BadPostError, match=cause):
        parse_time(written, SEEN_AT)


@given(st.text("0123456789-/:.+ TZe年月日前天昨", max_size=25) | st.text(max_size=10))
def test_any_text_is_a_time_or_a_clear_error(written):
    with suppress(BadPostError):
        assert parse_time(written, SEEN_AT) >= EARLIEST
