import csv
import io
import json
import random
import shlex
from datetime import UTC, datetime, timedelta

import pytest
from fastapi.testclient import TestClient

from fengxiang.dashboard.app import create_app
from fengxiang.dashboard.guards import MAX_REQUEST_BYTES
from fengxiang.schemas.settings import Settings
from fengxiang.workers.kafka_topics import ensure_topics
from tests.support.mentions import mention, varied_mentions
from tests.support.stack import eventually, free_addresses


def api(settings):
    return TestClient(create_app(settings), base_url="http://127.0.0.1:8000")


def count(stack, mentions):
    ensure_topics(stack.settings)
    stack.write_mentions(mentions)
    stack.start("aggregate")
    eventually(lambda: sum(state.applied for state in stack.view.states()), len(mentions))


def test_totals_series_and_a_sheet_in_which_a_name_stays_text(stack):
    client, topic = api(stack.settings), "=1+1 /?#"
    assert client.get("/api/topics").json() == []
    at = datetime(2026, 3, 1, 16, 30, tzinfo=UTC)
    count(
        stack,
        [mention(1, topic, "none", at, flags=["bare_repost"]), mention(2, topic, "favor", at)],
    )

    [totals] = client.get("/api/topics").json()
    assert totals.items() >= {"topic": topic, "favor": 1, "none": 1, "reposts": 1}.items()
    asked = {"topic": topic, "resolution": "day", "start": "2026-03-01", "end": "2026-03-03"}
    points = client.get("/api/series", params=asked).json()["points"]
    assert [(point["start"], point["favor"]) for point in points] == [
        ("2026-02-28T16:00:00Z", 0),
        ("2026-03-01T16:00:00Z", 1),
    ]
    sheet = client.get("/api/series.csv", params=asked).content.decode("utf-8-sig")
    *_, row = csv.DictReader(io.StringIO(sheet))
    assert (row["topic"], row["start"], row["posts"]) == (
        f"'{topic}",
        "2026-03-02 00:00:00+08:00",
        "2",
    )
    assert client.get("/healthz").json() == {"status": "ok", "rebuilding": False}

    for path, changes, status in [
        ("series", {"topic": "other"}, 404),
        ("series", {"end": "2026-02-01"}, 422),
        ("series", {"start": "0001-01-01"}, 422),
        ("series", {"end": "9999-12-31T23:59"}, 422),
        ("series", {"start": "1900-01-01", "resolution": "hour"}, 422),
        ("aspects", {"start": "soon"}, 422),
        ("examples", {"figure": "liked"}, 422),
    ]:
        answer = client.get(f"/api/{path}", params=asked | changes)
        assert (answer.status_code, type(answer.json()["detail"])) == (status, str)


def test_the_export_of_a_figure_has_as_many_posts_as_the_figure(stack):
    now, client = datetime.now(UTC), api(stack.settings)
    count(stack, list(varied_mentions(random.Random(0), 3000, now)))
    for asked in [
        {"figure": "against", "start": (now - timedelta(minutes=150)).isoformat()},
        {"figure": "negative:甲", "end": (now - timedelta(hours=70)).isoformat()},
        {"figure": "repeated", "platform": "j@d:"},
        {"figure": "none"},
    ]:
        found = client.get("/api/examples", params={"topic": "a|b@c"} | asked).json()
        *arguments, _ = shlex.split(found["command"])[1:]
        exported = [json.loads(line) for line in stack.run(*arguments).stdout.splitlines()]
        assert len(exported) == found["posts"] > 20
        assert found["examples"][:5] == exported[::-1][:5]
        assert all(example in exported for example in found["examples"])


def test_without_redis_it_is_unhealthy():
    client = api(Settings(**free_addresses()))
    assert client.get("/healthz").status_code == client.get("/api/topics").status_code == 503


def test_another_site_can_neither_read_nor_change_anything(stack):
    client, topic = api(stack.settings), {"name": "晴川"}
    assert client.get("/api/topics", headers={"Host": "elsewhere.invalid"}).status_code == 400
    for headers in ({"Origin": "http://127.0.0.1:9"}, {"Sec-Fetch-Site": "same-site"}):
        assert client.put("/api/watched", json=topic, headers=headers).status_code == 403
    assert client.get("/api/watched").json() == []
    own = {"Origin": "http://127.0.0.1:8000"}
    assert client.put("/api/watched", json=topic, headers=own).status_code == 204


@pytest.mark.parametrize("token", [None, "a-token-for-the-tests"])
def test_beyond_loopback_a_token_is_required(stack, token):
    settings = Settings(**vars(stack.settings) | {"host": "0.0.0.0", "token": token})
    client = api(settings)
    if token is None:
        file = settings.data_dir / "token"
        token = file.read_text().strip()
        assert file.stat().st_mode & 0o077 == 0
    guarded = [path for path in client.get("/openapi.json").json()["paths"] if "/api/" in path]
    assert {client.get(path).status_code for path in guarded if "session" not in path} == {401}
    assert client.get("/healthz").status_code == 200
    for given, status in ((token, 200), ("wrong", 401), ("", 401)):
        headers = {"Authorization": f"Bearer {given}"}
        assert client.get("/api/topics", headers=headers).status_code == status
    assert client.post("/api/session", json={"token": "wrong"}).status_code == 401
    assert client.post("/api/session", json={"token": token}).status_code == 204
    assert client.get("/api/topics").status_code == 200


def test_a_request_past_the_limits_is_refused(stack):
    client = api(stack.settings)
    large = json.dumps({"text": "x" * MAX_REQUEST_BYTES}).encode()
    for content in (large, iter([large])):
        headers = {"Content-Type": "application/json"}
        assert client.post("/api/analyze", content=content, headers=headers).status_code == 413
    answer = client.post("/api/analyze", json={"text": "好" * 10_001})
    assert answer.status_code == 422
    assert "at most 10000 characters" in answer.json()["detail"]
