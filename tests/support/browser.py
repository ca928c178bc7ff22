"""Chromium, for the tests of pages."""

import os
import shutil
from contextlib import contextmanager

import pytest
from playwright.sync_api import sync_playwright

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")
IN_CHROMIUM = [
    pytest.mark.skipif(not CHROMIUM and not os.environ.get("CI"), reason="needs chromium on PATH"),
    pytest.mark.xdist_group("chromium"),
]


@contextmanager
def chromium():
    assert CHROMIUM, "CI needs chromium on PATH"
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=CHROMIUM, args=["--disable-gpu", "--disable-quic"])
        yield browser
        browser.close()
