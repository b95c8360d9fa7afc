"""Fixtures for the tests in Chromium. Run as a module, it succeeds if this machine has that browser."""

import os
import shutil
import sys

import pytest

from tests.toy import TINY, toy_rows

# Each would leave an element of the class "injected", were it taken for markup. None has a space.
MARKUP = {
    "food": '"><img/class="injected"/src="data:,"/onerror="alert(1)">',
    "sport": "</td></span><script/class=injected>alert(2)</script>&amp;{{7*7}}",
    "text": "</textarea></p><u/class=injected>underlined</u>",
}
PHONE = {"width": 390, "height": 844}
SMALL_PHONE = {"width": 320, "height": 568}
DESKTOP = {"width": 1280, "height": 800}
_NAMES = ("chromium", "chromium-browser", "google-chrome")


def installed_chromium():
    return os.environ.get("LSTMIX_CHROMIUM") or next(filter(None, map(shutil.which, _NAMES)), None)


# Not for the whole session, as Playwright keeps an event loop running in this thread.
@pytest.fixture(scope="module")
def browser():
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=installed_chromium(), args=["--disable-quic"])
        yield browser
        browser.close()


@pytest.fixture
def visit(browser):
    """Opens a URL. The test fails if the page asks for anything outside it, throws, or runs any markup."""
    page, faults = browser.new_page(), []
    page.set_default_timeout(60_000)
    page.on("pageerror", faults.append)
    page.on("dialog", lambda dialog: (faults.append(dialog.message), dialog.dismiss()))
    page.on("console", lambda line: "Content Security Policy" in line.text and faults.append(line.text))

    def visit(url):
        def screen(route):
            if route.request.url.startswith(url):
                return route.continue_()
            faults.append(route.request.url)
            return route.abort()

        page.route("**/*", screen)
        page.goto(url)
        return page

    yield visit
    n_injected = page.locator(".injected").count()
    page.close()
    assert (faults, n_injected) == ([], 0)


@pytest.fixture(scope="session")
def markup_folder(tmp_path_factory):
    """A model whose labels are markup, and which keeps markup in a text as one token."""
    from lstmix import TextClassifier

    texts, labels = toy_rows(120)
    model = TextClassifier(settings=TINY | {"text.split": "whitespace"}, device="cpu")
    folder = tmp_path_factory.mktemp("models") / "markup"
    model.fit(texts, [MARKUP[label] for label in labels]).save(folder)
    return folder


if __name__ == "__main__":
    sys.exit(not installed_chromium())
