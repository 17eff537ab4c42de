"""Chromium, which reaches only what a test serves on loopback. With CMP_SCREENSHOTS, `shot` saves to that folder."""

import os
from pathlib import Path

import pytest

from tests.harness.tools import require, unavailable

_QUIET = [
    "--disable-background-networking",
    "--disable-component-update",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
]


@pytest.fixture(scope="module")
def browser():
    try:
        from playwright.sync_api import sync_playwright
    except ImportError:
        unavailable("playwright is not installed; run scripts/test --all")
    program = require("chromium")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program, args=_QUIET)


@pytest.fixture
def page(browser):
    """A script's error, a dialog, or a request that leaves the test's own server fails the test."""
    faults = []
    with browser.new_context(viewport={"width": 1360, "height": 900}) as context:
        opened = context.new_page()
        opened.set_default_timeout(30_000)
        opened.on("pageerror", faults.append)
        opened.on("dialog", faults.append)
        opened.on(
            "request", lambda request: request.url.startswith(("file:", "http://127.0.0.1:")) or faults.append(request)
        )
        yield opened
    assert faults == []


@pytest.fixture
def shot(page):
    def save(name: str) -> None:
        if folder := os.environ.get("CMP_SCREENSHOTS"):
            page.screenshot(path=Path(folder, f"{name}.png"), full_page=True)

    return save
