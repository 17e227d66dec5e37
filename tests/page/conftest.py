import shutil
from pathlib import Path

import pytest
from playwright.sync_api import sync_playwright

from support.harness import TIMEOUT, kymo


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=shutil.which("chromium"), timeout=1000 * TIMEOUT)


@pytest.fixture
def show(browser):
    """Opens the page that a command writes. Any complaint, dialogue or request fails the test."""
    context, troubles = browser.new_context(viewport={"width": 1280, "height": 900}), []
    context.set_default_timeout(1000 * TIMEOUT)

    def open_page(*arguments, command="report", **options):
        kymo(command, *arguments, "--html", "page.html", **options)
        page, address = context.new_page(), Path("page.html").resolve().as_uri()
        page.on("console", lambda message: troubles.append(message.text))
        page.on("pageerror", troubles.append)
        page.on("dialog", lambda dialog: (troubles.append(dialog.message), dialog.dismiss()))
        page.on("request", lambda request: request.url == address or troubles.append(request.url))
        page.goto(address)
        page.wait_for_selector("main[aria-busy=false]")
        return page

    yield open_page
    context.close()
    assert troubles == []
