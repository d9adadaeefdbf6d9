import shutil

import pytest
from playwright.sync_api import sync_playwright

from tests.replay.plant import readings
from tests.report.pages import PHONE, report_of


@pytest.fixture(scope="module")
def browser():
    program = shutil.which("chromium") or shutil.which("chromium-browser")
    assert program, "chromium is not installed; tools/test.sh installs it"
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program)


@pytest.fixture
def visit(browser):
    """Opens a page, and fails the test if the page raises an error, opens a dialog or asks for anything."""
    pages, troubles = [], []

    def visit(path, width=1200):
        # The browser's own zone must not show.
        page = browser.new_page(
            viewport={"width": width, "height": 800}, has_touch=width == PHONE, timezone_id="Asia/Dubai"
        )
        page.on("pageerror", lambda error: troubles.append(error))
        page.on("dialog", lambda dialog: (troubles.append(dialog.message), dialog.dismiss()))
        page.on(
            "request", lambda request: request.url.startswith(("blob:", path.as_uri())) or troubles.append(request.url)
        )
        # Chromium remarks on the tests' own reading of pixels.
        page.on("console", lambda message: "readback" in message.text or troubles.append(message.text))
        page.goto(path.as_uri())
        page.wait_for_selector("#scriptless", state="detached")
        page.evaluate("document.querySelectorAll('details').forEach(details => details.open = true)")
        pages.append(page)
        return page

    yield visit
    for page in pages:
        assert page.evaluate("document.documentElement.scrollWidth") == page.viewport_size["width"]
        page.close()
    assert not troubles


@pytest.fixture(params=[1200, PHONE], ids=["desk", "phone"])
def width(request):
    return request.param


@pytest.fixture(scope="module")
def pump(tmp_path_factory):
    """The report of the simulated pump, whose pressure sensor fails once."""
    return report_of(tmp_path_factory.mktemp("pump"), readings(), "--warmup", "800")
