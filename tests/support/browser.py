"""Starts headless Chromium, which must be on PATH, and drives it with Playwright."""

import os
import shutil
from contextlib import contextmanager

from .external_programs import skip_or_fail

_FLAGS = [
    "--disable-background-networking",
    "--disable-component-update",
    "--use-angle=swiftshader",  # WebGL with no GPU
    "--enable-unsafe-swiftshader",
]


@contextmanager
def chromium():
    program = shutil.which("chromium") or shutil.which("chromium-browser")
    if not program:
        skip_or_fail("chromium is not on PATH")
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        # Chromium does not start with the sanitizers' runtime preloaded.
        env = {name: value for name, value in os.environ.items() if name != "LD_PRELOAD"}
        browser = playwright.chromium.launch(executable_path=program, args=_FLAGS, env=env)
        yield browser
        browser.close()


@contextmanager
def opened(browser, path, size=(800, 500)):
    """Opens a replay page and waits until it has drawn. It must log no error and fetch nothing."""
    page = browser.new_page(viewport={"width": size[0], "height": size[1]})
    page.set_default_timeout(120_000)  # ms: a busy machine draws slowly with no GPU
    errors, requests = [], []
    page.on("pageerror", lambda error: errors.append(str(error)))
    page.on("console", lambda message: message.type == "error" and errors.append(message.text))
    page.on("request", lambda request: requests.append(request.url))
    page.goto(path.as_uri())
    page.locator("#status:not(:text('Loading'))").or_(page.locator("#status[hidden]")).wait_for(
        state="attached"
    )
    assert not errors, errors
    yield page
    page.close()
    assert not errors, errors
    assert [url for url in requests if not url.startswith(("blob:", "data:"))] == [path.as_uri()]
