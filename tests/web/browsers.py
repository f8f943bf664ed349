"""A real Chromium, for the tests and the benchmark."""

import os
import shutil
import subprocess
import sys
from contextlib import closing, contextmanager
from pathlib import Path

from playwright.sync_api import sync_playwright

from reverie.interfaces.http.sign_in import invite
from tests.support.postgres import lasting_cache

_NAMES = ("chromium-headless-shell", "chromium", "chromium-browser", "google-chrome")
_QUIET = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update"]
_UNWANTED_FEATURES = [
    # Each new window would render the address bar's pop-ups, which costs more than most views.
    *("WebUIOmniboxPopup", "WebUIOmniboxAimPopup", "WebUIOmniboxFullPopup", "SpareRendererForSitePerProcess"),
    # Naming any replaces Playwright's list. These of its own keep the browser predictable and off the network.
    *("AimEnabled", "AvoidCorsURLLoaderRestartOnRedirect", "AvoidUnnecessaryBeforeUnloadCheckSync"),
    *("DestroyProfileOnBrowserClose", "HttpsFirstBalancedModeAutoEnable", "HttpsUpgrades", "LensOverlay"),
    *("MediaRouter", "NetworkTimeServiceQuerying", "OptimizationHints", "PaintHolding", "PreconnectToSearch"),
    *("ThirdPartyStoragePartitioning", "Translate"),
]
_FLAGS = [*_QUIET, f"--disable-features={','.join(_UNWANTED_FEATURES)}"]

# A view is ready when it is there, nothing in it is loading, and the browser has painted it.
_READY = """() => new Promise((resolve) => {
  let calm = 0;
  const look = () => {
    const isReady = document.querySelector("main > *") && !document.querySelector("[aria-busy=true]");
    calm = isReady ? calm + 1 : 0;
    if (calm > 1) resolve(performance.now());
    else requestAnimationFrame(look);
  };
  requestAnimationFrame(look);
})"""


@contextmanager
def chromium():
    os.environ.setdefault("PLAYWRIGHT_BROWSERS_PATH", str(lasting_cache() / "browsers"))
    with sync_playwright() as playwright:
        found = [os.environ.get("REVERIE_TEST_CHROMIUM"), *map(shutil.which, _NAMES)]
        path = next(filter(None, found), playwright.chromium.executable_path)
        if not any(found) and not Path(path).is_file():
            subprocess.run([sys.executable, "-m", "playwright", "install", "--no-shell", "chromium"], check=False)
        if not Path(path).is_file():
            raise RuntimeError(f"There is no Chromium at {path}. Put one on PATH, or name it in REVERIE_TEST_CHROMIUM.")
        with closing(playwright.chromium.launch(executable_path=path, args=_FLAGS)) as browser:
            yield browser


def ready(page):
    """Wait for the view, and return how many milliseconds it was after the page began to load."""
    return page.evaluate(_READY)


def sign_in(page, url, token):
    page.goto(invite(url, token).link)
    ready(page)
