import re
import shutil
import signal
import subprocess
import sys
from contextlib import contextmanager

import pytest


@contextmanager
def _serving(*words):
    command = [sys.executable, "-m", "scaleplan", "serve", "--no-browser", "--port", "0", *map(str, words)]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as server:
        try:
            yield re.search(r"http://\S+", server.stderr.readline())[0]
        finally:
            server.send_signal(signal.SIGINT)
            complaints = server.communicate(timeout=60)[1]
    assert (server.returncode, complaints) == (0, "")


@pytest.fixture(scope="session")
def serving():
    """Start the real command, and give its address."""
    return _serving


@pytest.fixture(scope="module")
def address():
    with _serving() as found:
        yield found


@pytest.fixture(scope="module")
def browser():
    playwright = pytest.importorskip("playwright.sync_api")
    if not (chromium := shutil.which("chromium") or shutil.which("chromium-browser")):
        pytest.skip("Chromium is not installed")
    with playwright.sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=chromium, args=["--disable-background-networking"])


@pytest.fixture
def page(browser):
    """A page that must raise no error and ask nothing of any other host."""
    context = browser.new_context(viewport={"width": 1300, "height": 900})
    opened, faults = context.new_page(), []
    opened.set_default_timeout(60_000)
    opened.on("pageerror", lambda error: faults.append(str(error)))
    opened.on("dialog", lambda dialog: faults.append(dialog.message))
    local = re.compile(r"(blob:)?(http://127\.0\.0\.1[:/]|file:|data:)")
    opened.on("request", lambda request: local.match(request.url) or faults.append(request.url))
    yield opened
    context.close()
    assert faults == []
