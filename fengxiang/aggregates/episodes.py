"""One alert for each episode, however long its cause lasts."""

import uuid
from collections import deque
from collections.abc import Iterable

from fengxiang.aggregates.alert_text import in_chinese, in_english
from fengxiang.aggregates.rules import Signal
from fengxiang.aggregates.windows import HOUR, MINUTE, as_datetime
from fengxiang.schemas.alert import Alert, Episode

CLOSE_AFTER_S = 30 * MINUTE
CLOSED_ALERTS_KEPT = 200
_OUTAGE_S = 2 * HOUR


class Episodes:
    """Only `take` changes which are open, so the state is always that of the alerts' log."""

    def __init__(self) -> None:
        self.open: dict[Episode, Alert] = {}
        self._closed: deque[Alert] = deque(maxlen=CLOSED_ALERTS_KEPT)
        self._held_at: dict[Episode, float] = {}

    def take(self, alert: Alert, now: float) -> None:
        if alert.state == "open":
            self.open[alert.episode], self._held_at[alert.episode] = alert, now
        elif self.open.pop(alert.episode, None):
            self._closed.append(alert)
            del self._held_at[alert.episode]

    def newest_first(self) -> list[Alert]:
        alerts = [*self.open.values(), *self._closed]
        return sorted(alerts, key=lambda alert: alert.opened_at, reverse=True)

    def changes(
        self, signals: Iterable[Signal], now: float, ended: Iterable[Episode] = ()
    ) -> list[Alert]:
        """The records to publish. An episode ends when told to, or once long without a signal."""
        opened: dict[Episode, Alert] = {}
        for strength, finding in signals:
            if finding.episode in self.open:
                self._held_at[finding.episode] = now
            elif finding.kind == "surge" and self._is_after_an_outage(now):
                continue
            elif strength >= 1 and finding.episode not in opened:
                opened[finding.episode] = Alert(
                    id=uuid.uuid4().hex,
                    state="open",
                    opened_at=as_datetime(int(now)),
                    message=in_english(finding),
                    message_zh=in_chinese(finding),
                    **vars(finding),
                )
        over = {*ended, *(e for e, time in self._held_at.items() if now - time > CLOSE_AFTER_S)}
        closing = {"state": "closed", "closed_at": as_datetime(int(now))}
        closed = [alert.model_copy(update=closing) for e, alert in self.open.items() if e in over]
        return [*opened.values(), *closed]

    def _is_after_an_outage(self, now: float) -> bool:
        """A long one leaves no usual volume to compare with."""
        return any(
            now - ended < _OUTAGE_S < ended - alert.start.timestamp()
            for alert in self.newest_first()
            if alert.kind == "silence"
            for ended in [alert.closed_at.timestamp() if alert.closed_at else now]
        )
