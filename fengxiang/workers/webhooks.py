"""Delivers alerts to webhooks, each on a thread of its own and at least once."""

import hmac
import time
from base64 import b64encode
from collections import deque
from threading import Event, Thread
from typing import Any

import httpx2

from fengxiang.schemas.alert import Alert
from fengxiang.schemas.settings import Webhook
from fengxiang.workers import monitoring

GIVE_UP_AFTER_S = 3600
_TIMEOUT_S = 10
_FIRST_PAUSE_S, _LONGEST_PAUSE_S = 1, 60
# Chat services read <...> and @ as mentions and links. Their full-width twins look the same.
_AS_TEXT = str.maketrans("<>@&\n\r", "＜＞＠＆  ")


class RefusedError(Exception):
    """The receiver answered, and did not take the message."""


class Outbox:
    def __init__(self, webhook: Webhook) -> None:
        self._webhook = webhook
        self._pending: deque[tuple[int, Alert]] = deque()
        self._closed = Event()
        Thread(target=self._deliver, daemon=True).start()

    def add(self, offset: int, alert: Alert) -> None:
        self._pending.append((offset, alert))

    def oldest_pending(self) -> int | None:
        return next((offset for offset, _ in self._pending.copy()), None)

    def close(self) -> None:
        self._closed.set()

    def _deliver(self) -> None:
        # A webhook's address holds its secret, so only the host is logged.
        webhook, pause = self._webhook, _FIRST_PAUSE_S
        while not self._closed.wait(0 if self._pending else 0.1):
            if not self._pending:
                continue
            _, alert = self._pending[0]
            try:
                if time.time() - alert.opened_at.timestamp() < GIVE_UP_AFTER_S:
                    _post(webhook, alert)
                else:
                    monitoring.warn(f"Gave up an alert to the webhook at {webhook.url.host}")
            except (httpx2.HTTPError, RefusedError) as error:
                cause = str(error) if isinstance(error, RefusedError) else type(error).__name__
                monitoring.warn(f"The webhook at {webhook.url.host} failed", cause=cause)
                self._closed.wait(pause)
                pause = min(2 * pause, _LONGEST_PAUSE_S)
            else:
                self._pending.popleft()
                pause = _FIRST_PAUSE_S


def _post(webhook: Webhook, alert: Alert) -> None:
    body, query = _request(webhook, alert, int(time.time()))
    url = httpx2.URL(str(webhook.url))
    signed = url.copy_merge_params(query) if query else url
    response = httpx2.post(signed, json=body, timeout=_TIMEOUT_S)
    if not response.is_success:
        raise RefusedError(f"status {response.status_code}")
    if webhook.kind in ("feishu", "dingtalk", "wecom"):
        # These answer 200 to a refusal too.
        try:
            code = response.json().get("code" if webhook.kind == "feishu" else "errcode")
        except (ValueError, AttributeError):
            code = None
        if code:
            raise RefusedError(f"error code {code}")


def _request(webhook: Webhook, alert: Alert, now: int) -> tuple[dict[str, Any], dict[str, str]]:
    """The body, and what to add to the address."""
    secret = webhook.secret.get_secret_value() if webhook.secret else None
    text = f"[Fengxiang 风向] {alert.message_zh}".translate(_AS_TEXT)
    match webhook.kind:
        case "json":
            return alert.model_dump(mode="json"), {}
        case "slack":
            english = f"[Fengxiang] {alert.message}".translate(_AS_TEXT)
            return {"text": english, "mrkdwn": False, "unfurl_links": False}, {}
        case "feishu":
            body: dict[str, Any] = {"msg_type": "text", "content": {"text": text}}
            if secret:
                body |= {"timestamp": str(now), "sign": _signature(f"{now}\n{secret}", "")}
            return body, {}
        case "dingtalk" | "wecom":
            query = {}
            if secret and webhook.kind == "dingtalk":
                signature = _signature(secret, f"{now * 1000}\n{secret}")
                query = {"timestamp": str(now * 1000), "sign": signature}
            return {"msgtype": "text", "text": {"content": text}}, query


def _signature(key: str, message: str) -> str:
    return b64encode(hmac.digest(key.encode(), message.encode(), "sha256")).decode()
