"""An analyst's flows in Chromium, on the real stack."""

import csv
import json
import re
from datetime import UTC, datetime, timedelta
from pathlib import Path

import pytest
from playwright.sync_api import expect

from fengxiang.cli.servers.process import free_port, is_listening
from fengxiang.workers.kafka_topics import ensure_topics
from tests.support.mentions import aspect, mention

HOSTILE = "<img src=x onerror=alert(1)>&vs=晴川</script>"
FAMILY = "👨‍👩‍👧全家都说屏幕好"


@pytest.fixture
def serve(stack, page):
    port = free_port()

    def serve(**variables):
        server = stack.start("serve", "--port", str(port), **variables)
        return server.ready(lambda: is_listening(port)), f"http://127.0.0.1:{port}"

    return serve


def test_from_an_empty_desk_to_a_corrected_label(stack, page, serve):
    server, url = serve()
    page.goto(url)
    expect(page.locator(".empty")).to_contain_text("No posts are counted yet")
    expect(page.locator("#notices")).to_contain_text("fengxiang worker")
    stack.start("worker")
    stack.start("aggregate")
    stack.send([{"text": "晴川的屏幕真不错"}, {"text": "晴川历历汉阳树"}, {"text": "早安"}])
    stack.wait_for_events(3)
    expect(page.locator(".notice")).to_have_count(0)

    page.get_by_role("link", name="Add a topic").click()
    page.get_by_label("Name", exact=True).fill(HOSTILE)
    page.get_by_label("Stance is toward").fill("晴川手机")
    page.get_by_label("Keywords").fill("晴川，屏幕")
    page.get_by_label("Must not have").fill("汉阳")
    page.get_by_role("button", name="Preview matches").click()
    expect(page.locator(".outcome")).to_have_text(
        "Matches 1 of the latest 3 posts.晴川的屏幕真不错"
    )
    page.get_by_role("button", name="Save").click()
    expect(page.locator(".rules .name")).to_have_text(HOSTILE)
    page.get_by_role("button", name="Edit").click()
    page.get_by_label("Aspects to count as one").fill("显示 = 屏幕")
    page.get_by_role("button", name="Save").click()
    expect(page.locator(".rules")).to_contain_text("显示 = 屏幕")

    page.get_by_role("link", name="Overview").click()
    post = {"text": FAMILY, "id": "4400000000001234", "source": "weibo"}
    stack.send([post, {"text": "转发微博//@甲:晴川"}])
    expect(page.locator(".card .title")).to_have_text(f"{HOSTILE}2 posts")
    page.locator(".card").click()
    expect(page.locator("h1")).to_have_text(HOSTILE)
    expect(page.locator(".tiles.thin .posts")).to_contain_text("Bare reposts 1")
    stack.send([{"text": "晴川刚刚到货"}])
    expect(page.locator(".latest li").first).to_contain_text("晴川刚刚到货")

    page.locator(".praised .aspect", has_text="显示").click()
    drawer = page.locator("#drawer")
    expect(drawer.locator("mark.positive")).to_have_text("屏幕")
    expect(drawer.get_by_text("Original")).to_have_attribute("href", re.compile(post["id"]))
    drawer.get_by_text("Wrong label?").click()
    drawer.get_by_label("Stance").select_option("against")
    drawer.get_by_text("Save correction").click()
    with page.expect_download() as download:
        drawer.get_by_text("Download the sheet").click()
    [row] = csv.DictReader(Path(download.value.path()).read_text("utf-8-sig").splitlines())
    assert (row["text"], row["topic"], row["stance"]) == (FAMILY, "晴川手机", "against")
    drawer.get_by_text("Close").click()

    page.get_by_role("link", name="Try a sentence").click()
    page.get_by_label("A post or a review").fill("<b onclick=alert(1)>电池</b>太差了")
    page.get_by_role("button", name="Analyze").click()
    expect(page.locator(".result mark.negative")).to_have_text("电池")
    page.get_by_role("link", name="Topics").click()
    page.get_by_role("button", name="Stop watching").click()
    expect(page.locator("main")).to_contain_text("None yet")
    assert page.locator("main img").count() == 0

    server.close()
    expect(page.locator("#notices")).to_contain_text("Disconnected")
    serve()
    expect(page.locator(".pulse")).to_contain_text("Live")


def test_old_posts_a_comparison_and_an_alert_on_a_phone_behind_a_token(stack, page, serve):
    now, then = datetime.now(UTC), datetime(2024, 5, 1, 4, tzinfo=UTC)
    ensure_topics(stack.settings)
    stack.write_mentions(
        [
            mention(i, "旧闻", "favor", then + timedelta(hours=i // 40), source=f"s{i % 2}")
            for i in range(400)
        ]
        + [mention(i, "晴川", "favor", now - timedelta(minutes=50 - i // 25)) for i in range(1200)]
        + [mention(f"new {i}", "晴川", "against", now, excerpt="链条差") for i in range(60)]
    )
    stack.start("aggregate")
    page.set_viewport_size({"width": 375, "height": 700})
    page.goto(serve(FENGXIANG_TOKEN="a-token-for-the-tests")[1])
    page.get_by_label("Token").fill("a-token-for-the-tests")
    page.get_by_role("button", name="Sign in").click()

    expect(page.locator(".card").first.locator(".alarm")).to_have_text("Swing")
    page.get_by_role("button", name="See the posts").click()
    expect(page.locator("#drawer .sample")).to_contain_text("of 60 posts")
    page.keyboard.press("Escape")

    page.locator(".card", has_text="旧闻").click()
    expect(page.locator(".period")).to_have_text("2024-05-01 12:00 – 22:00 · by hour")
    expect(page.locator(".tile.posts b")).to_have_text("400")
    page.locator(".chart").scroll_into_view_if_needed()
    page.locator(".barlayer .trace").nth(2).locator(".point").first.click(force=True)
    expect(page.locator("#drawer .sample")).to_contain_text(
        "of 40 posts · 2024-05-01 12:00 – 13:00"
    )
    page.keyboard.press("Escape")
    page.get_by_label("All platforms").select_option("s1")
    expect(page.locator(".tile.posts b")).to_have_text("200")
    page.get_by_role("button", name="Dates").click()
    page.get_by_label("To", exact=True).fill("2024-05-01T14:00")
    page.get_by_role("button", name="Show").click()
    expect(page.locator(".tile.posts b")).to_have_text("40")

    page.get_by_role("button", name="All", exact=True).click()
    expect(page.locator(".tile.posts b")).to_have_text("200")
    page.get_by_label("All platforms").select_option("")
    expect(page.locator(".tile.posts b")).to_have_text("400")
    page.get_by_label("Compare with").select_option("晴川")
    expect(page.locator(".tile.posts b")).to_have_text(["400", "1,260"])
    page.get_by_role("button", name="中文").click()
    expect(page.locator(".tile.against .label")).to_have_text(["反对", "反对"])
    expect(page.locator(".chart .barlayer")).to_have_count(2)
    assert page.evaluate("document.documentElement.scrollWidth") <= 375


def open_report(page, file):
    """Returns what it asks of the network."""
    requests = []
    page.on("request", lambda r: r.url.startswith(("file:", "data:")) or requests.append(r.url))
    page.goto(file.as_uri())
    expect(page.locator(".chart .barlayer")).to_have_count(1)
    return requests


def test_a_report_from_a_file_needs_no_server(stack, page, tmp_path):
    posts, out = tmp_path / "posts.jsonl", tmp_path / "report.html"
    rows = [{"id": id, "text": "电池太差了<!--<script>"} for id in "112"]
    posts.write_text("".join(json.dumps(row) + "\n" for row in rows))
    assert "name one with --topic" in stack.run("report", posts, "-o", out).stderr
    unreachable = {"FENGXIANG_REDIS": "unix:///none", "FENGXIANG_KAFKA": f"127.0.0.1:{free_port()}"}
    assert stack.run("report", posts, "--topic", HOSTILE, "-o", out, **unreachable).returncode == 0

    assert open_report(page, out) == []
    expect(page.locator("h2.large")).to_have_text(HOSTILE)
    expect(page.locator(".tile b")).to_have_text(["2", *[re.compile("%")] * 3, "50%"])
    page.locator(".criticised .aspect", has_text="电池").click()
    expect(page.locator("#drawer .text")).to_have_text([rows[0]["text"]] * 2)


def test_a_report_from_redis_covers_its_period(stack, page, tmp_path):
    ensure_topics(stack.settings)
    days = [datetime(2026, 3, day, 4, tzinfo=UTC) for day in (1, 2, 2, 3)]
    said = {"excerpt": "链条差", "aspects": [aspect("链条")]}
    stack.write_mentions(mention(i, "晴川", "against", day, **said) for i, day in enumerate(days))
    stack.start("aggregate").ready(stack.view.topics)
    out = tmp_path / "report.html"
    assert "No post" in stack.run("report", "--end", "2020-01-01", "-o", out).stderr
    assert (
        stack.run("report", "--start", "2026-03-02", "--end", "2026-03-03", "-o", out).returncode
        == 0
    )
    open_report(page, out)
    expect(page.locator(".tile.posts b")).to_have_text("2")
    expect(page.locator(".post-list mark")).to_have_text(["链条"] * 2)
