"""The HTML report in headless Chromium."""

import os

import pytest
from selenium import webdriver
from selenium.webdriver.common.by import By
from selenium.webdriver.support.select import Select

from equiv.reports.screen import printable
from scripts.toolchains import get_tool
from tests.support import get_sides, run_equiv
from tests.support.made_up_builds import HOSTILE_NAMES, write_hostile_pair, write_pair

FLAGS = (
    *("--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--window-size=1280,1000"),
    *("--disable-background-networking", "--disable-component-update", "--disable-sync"),
)


@pytest.fixture(scope="module")
def browser():
    options = webdriver.ChromeOptions()
    options.binary_location = str(get_tool("chromium"))
    is_root = hasattr(os, "geteuid") and os.geteuid() == 0
    for flag in (*FLAGS, *["--no-sandbox"] * is_root):
        options.add_argument(flag)
    options.set_capability("goog:loggingPrefs", {"browser": "ALL"})
    with webdriver.Chrome(options, webdriver.ChromeService(str(get_tool("chromedriver")))) as driver:
        yield driver


@pytest.fixture
def visit(browser, tmp_path):
    def open_report(left, right):
        run_equiv("compare", left, right, "--html", tmp_path / "report.html")
        browser.get((tmp_path / "report.html").as_uri())

    yield open_report
    # An error in the script is logged, and so is any request, since the page's policy refuses them all.
    assert browser.get_log("browser") == []


def find(browser, selector):
    return browser.find_element(By.CSS_SELECTOR, selector)


def read(browser, selector, expression="element.textContent"):
    script = f"return [...document.querySelectorAll(arguments[0])].map((element) => {expression})"
    return browser.execute_script(script, selector)


def read_grid(browser):
    marks = read(browser, ".kernel", "[...element.cells].slice(1).map((cell) => cell.textContent).join('')")
    return dict(zip(read(browser, ".kernel th span"), marks, strict=True))


def test_a_grown_stack_frame(browser, visit):
    visit(*reversed(get_sides("cuda-stack-frame")))
    assert find(browser, "h1").text.startswith("DIFFERING 1 of 2 kernels changed")
    assert list(read_grid(browser).items()) == [("pick", "C"), ("other", "\N{MIDDLE DOT}")]
    assert "stack frame or spills grew" in find(browser, ".kernel").text
    find(browser, ".kernel button").click()
    assert "sm_86 cubin: code changed: stack frame 32 -> 256 bytes" in find(browser, ".detail").text
    find(browser, ".kernel button").click()
    assert read(browser, ".detail") == []


def test_the_bars_are_to_scale(browser, visit, tmp_path):
    visit(*write_pair(tmp_path, ["k"], targets=["sm_100", "sm_90"]))
    assert read(browser, "#sizes th") == ["sm_90", "sm_100"]
    assert read(browser, "#sizes .number") == ["1.0 kB", "2.0 kB"] * 2
    widths = read(browser, "#sizes rect", "element.getBoundingClientRect().width")
    assert widths[1] > 100
    assert widths == pytest.approx([widths[1] / 2, widths[1]] * 2, abs=1)


def test_a_target_and_a_state_narrow_together(browser, visit):
    visit(*get_sides("cuda-one-constant-one-arch"))
    changed = {name: marks for name, marks in read_grid(browser).items() if "C" in marks}
    [marks] = changed.values()
    find(browser, "#states .CODE").click()
    assert read_grid(browser) == changed
    for position, mark in enumerate(marks):
        Select(find(browser, "#column")).select_by_value(str(position))
        assert read_grid(browser) == (changed if mark == "C" else {})


def test_tens_of_thousands_of_kernels(browser, visit, tmp_path):
    names = [f"gemm<{number}, {'half' if number % 2 else 'float'}>" for number in range(30_000)]
    visit(*write_pair(tmp_path, names[-3:], names[:-3], targets=["sm_80", "sm_90"]))
    assert find(browser, "#count").text == "30000 kernels, the first 200 shown"
    assert list(read_grid(browser))[:3] == names[-3:]
    find(browser, "#more").click()
    assert len(read_grid(browser)) == 400
    find(browser, "#search").send_keys("HALF <2999")
    assert set(read_grid(browser)) == {names[2999], *names[29_991::2]}
    assert not find(browser, "#more").is_displayed()
    find(browser, "#states .CODE").click()
    assert read_grid(browser) == {names[-3]: "CC", names[-1]: "CC"}
    assert find(browser, "#count").text == "2 of 30000 kernels"


@pytest.mark.parametrize("name", HOSTILE_NAMES, ids=range(len(HOSTILE_NAMES)))
def test_names_stay_text(browser, visit, tmp_path, name):
    visit(*write_hostile_pair(tmp_path, name))
    find(browser, ".kernel button").click()
    assert read(browser, ".detail code") == [printable(name)] * 3
    assert read(browser, "#column option")[1] == f"{printable(name)} cubin"
    assert browser.title.startswith("equiv did not pass")
    assert read(browser, "script, img", "element.tagName") == ["SCRIPT", "SCRIPT"]


def test_no_kernel_is_known(browser, visit):
    visit(*get_sides("cuda-lto-only-change"))
    assert not find(browser, "#viewer").is_displayed()
    assert "No row stands for" in find(browser, "#kernels").text


def test_the_colours_follow_the_system(browser, visit):
    visit(*get_sides("cuda-size-vs-none"))
    brightness = {}
    for scheme in ("dark", "light"):
        features = [{"name": "prefers-color-scheme", "value": scheme}]
        browser.execute_cdp_cmd("Emulation.setEmulatedMedia", {"features": features})
        [brightness[scheme]] = read(
            browser, "body", r"+getComputedStyle(element).backgroundColor.match(/\d+/)[0]"
        )
    assert brightness["dark"] < 64 < 192 < brightness["light"]
