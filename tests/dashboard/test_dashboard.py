import shutil

import pytest
from fastapi.testclient import TestClient
from playwright.sync_api import expect, sync_playwright

from fengxiang.aggregates.store import LoggedMention, Store
from fengxiang.cli.servers.process import free_port, is_listening
from fengxiang.dashboard.app import create_app
from fengxiang.schemas.settings import Settings
from tests.support.mentions import mention
from tests.support.stack import free_addresses


def api(settings):
    return TestClient(create_app(settings), base_url="http://127.0.0.1:8000")


@pytest.fixture
def page():
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        expect.set_options(timeout=60_000)
        yield browser.new_page()
        browser.close()


def test_topics_and_health(stack):
    client = api(stack.settings)
    assert client.get("/api/topics").json() == []
    store = Store(stack.redis, stack.settings)
    store.claim_layout("id", 3)
    store.apply(2, 0, 1, [LoggedMention(0, 0, mention(1, stance="none", flags=["bare_repost"]))])
    assert client.get("/api/topics").json() == [
        {"topic": "晴川", "favor": 0, "against": 0, "none": 1, "reposts": 1, "rebuilding": False}
    ]
    assert client.get("/healthz").json() == {"status": "ok", "rebuilding": False}
    assert client.get("/api/topics", headers={"Host": "elsewhere.invalid"}).status_code == 400


def test_without_redis_it_is_unhealthy():
    client = api(Settings(**free_addresses()))
    assert client.get("/healthz").status_code == client.get("/api/topics").status_code == 503


def test_the_page_follows_the_counts_and_keeps_names_as_text(stack, page):
    port, topic = free_port(), "<img src=x onerror=alert(1)>晴川"
    server = stack.start("serve", "--port", str(port)).ready(lambda: is_listening(port))
    stack.start("worker")
    stack.start("aggregate")
    page.goto(f"http://127.0.0.1:{port}")
    expect(page.locator("#notice")).to_contain_text("No posts are counted yet")

    stack.send(
        [{"text": "太好了，非常支持！", "topic": topic}, {"text": "转发微博", "topic": topic}]
    )
    expect(page.locator("h2")).to_have_text(topic)
    expect(page.locator(".volume")).to_contain_text("Posts: 2")
    expect(page.locator("dl .favor b")).to_have_text("100%")
    assert page.locator("main img").count() == 0

    server.close()
    expect(page.locator("#connection")).to_contain_text("Disconnected")
