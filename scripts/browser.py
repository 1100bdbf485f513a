"""Headless Chromium, for the tests of the HTML page and for its picture."""

import os

from selenium import webdriver

from scripts.toolchains import get_tool

_FLAGS = (
    *("--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--hide-scrollbars"),
    # Grey edges on text make a picture much smaller.
    "--disable-lcd-text",
    *("--disable-background-networking", "--disable-component-update", "--disable-sync"),
)


def start_browser() -> webdriver.Chrome:
    options = webdriver.ChromeOptions()
    options.binary_location = str(get_tool("chromium"))
    is_root = hasattr(os, "geteuid") and os.geteuid() == 0
    for flag in (*_FLAGS, *["--no-sandbox"] * is_root):
        options.add_argument(flag)
    options.set_capability("goog:loggingPrefs", {"browser": "ALL"})
    return webdriver.Chrome(options, webdriver.ChromeService(str(get_tool("chromedriver"))))


def set_screen(browser: webdriver.Chrome, width: int, height: int, scheme: str = "light") -> None:
    """A window cannot be made as narrow as a telephone, so the size is emulated."""
    metrics = {"width": width, "height": height, "deviceScaleFactor": 1, "mobile": False}
    browser.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", metrics)
    features = [{"name": "prefers-color-scheme", "value": scheme}]
    browser.execute_cdp_cmd("Emulation.setEmulatedMedia", {"features": features})
