"""Every spelling of a time that crawlers and spreadsheets write."""

import re
from contextlib import suppress
from datetime import UTC, datetime, timedelta, timezone, tzinfo

from dateutil import parser

from fengxiang.schemas.errors import BadPostError

BEIJING = timezone(timedelta(hours=8))
EARLIEST = datetime(1990, 1, 1, tzinfo=UTC)

_EPOCH = re.compile(r"(\d{9,10})(?:\.\d+|\d{3}|\d{6}|\d{9})?")
_SPREADSHEET_DAYS = re.compile(r"[3-6]\d{4}(?:[.,]\d+)?")
_SPREADSHEET_EPOCH = datetime(1899, 12, 30, tzinfo=BEIJING)
_AGO = re.compile(r"(\d{1,5}) ?(秒|分钟|小时|天)前")
_UNIT_SECONDS = {"秒": 1, "分钟": 60, "小时": 3600, "天": 86400}
_DAYS_BACK = {"今天": 0, "昨天": 1, "前天": 2}
_NO_YEAR = re.compile(r"\d{1,2}[-/]\d{1,2}(?: |$)")
_YEAR_LAST = re.compile(r"(\d{1,2})[-/.](\d{1,2})[-/.](\d+)")
_HALF_DAY = re.compile(r"(上午|下午) ?([\d:]+)")
_CHINESE_UNITS = str.maketrans("年月日时分：", "-- :::", "秒")
_ZONES = {"CST": BEIJING, "UTC": UTC, "GMT": UTC, "Z": UTC, None: None}


def parse_time(value: str, seen_at: datetime) -> datetime:
    """The time in UTC. With no zone it is Beijing time; a relative one counts from `seen_at`."""
    try:
        parsed = _parse(value.strip(), seen_at.astimezone(BEIJING))
        parsed = parsed.replace(tzinfo=parsed.tzinfo or BEIJING).astimezone(UTC)
    except BadPostError:
        raise
    except (ValueError, ArithmeticError, KeyError) as error:
        raise _unreadable(value, "is not a time") from error
    if parsed < EARLIEST:
        raise _unreadable(value, f"is before {EARLIEST.year}")
    return parsed


def _parse(value: str, now: datetime) -> datetime:
    if epoch := _EPOCH.fullmatch(value):
        return datetime.fromtimestamp(int(epoch[1]), UTC)
    with suppress(ValueError):
        return datetime.fromisoformat(value)
    if _SPREADSHEET_DAYS.fullmatch(value):
        return _SPREADSHEET_EPOCH + timedelta(seconds=round(float(value.replace(",", ".")) * 86400))
    if value == "刚刚":
        return now
    if ago := _AGO.fullmatch(value):
        return now - timedelta(seconds=int(ago[1]) * _UNIT_SECONDS[ago[2]])
    if value[:2] in _DAYS_BACK:
        value = f"{now - timedelta(days=_DAYS_BACK[value[:2]]):%Y-%m-%d} {value[2:]}"
    value = value.translate(_CHINESE_UNITS).rstrip(": ")
    value = _HALF_DAY.sub(lambda m: f" {m[2]} {'AM' if m[1] == '上午' else 'PM'}", value)
    if _NO_YEAR.match(value):
        return _latest_past(value, now)
    if date := _YEAR_LAST.match(value):
        first, second = int(date[1]), int(date[2])
        if len(date[3]) < 4 or (first != second and max(first, second) <= 12):
            raise _unreadable(value, "could be more than one day")
    return _whole_date(value)


def _latest_past(month_and_day: str, now: datetime) -> datetime:
    # Four years back reach a 29 February.
    for year in range(now.year, now.year - 5, -1):
        with suppress(ValueError):
            time = _whole_date(f"{year}-{month_and_day.replace('/', '-')}")
            if time.replace(tzinfo=BEIJING) <= now + timedelta(days=1):
                return time
    raise ValueError(month_and_day)


def _whole_date(value: str) -> datetime:
    """The parser fills gaps from its default, so two defaults show whether there were any."""
    one, other = (
        parser.parse(value[:100], default=default, tzinfos=_zone)
        for default in (datetime(2000, 1, 1), datetime(2004, 3, 3))  # noqa: DTZ001
    )
    if one != other:
        raise ValueError(value)
    return one


def _zone(name: str | None, offset: int | None) -> tzinfo | None:
    return _ZONES[name] if offset is None else timezone(timedelta(seconds=offset))


def _unreadable(value: str, problem: str) -> BadPostError:
    return BadPostError(f"the time {value[:40]!r} {problem}; write it as 2025-03-08 09:00:07")
