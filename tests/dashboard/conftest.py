import shutil

import pytest
from playwright.sync_api import expect, sync_playwright


@pytest.fixture
def page():
    """Fails the test if a script raises or a dialog is opened by users' text."""
    problems = []
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        expect.set_options(timeout=60_000)
        page = browser.new_page(locale="en-US")
        page.on("pageerror", lambda error: problems.append(error))
        page.on("dialog", lambda d: d.accept() if d.type == "confirm" else problems.append(d))
        yield page
        browser.close()
    assert problems == []
