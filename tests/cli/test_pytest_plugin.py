"""The plugin, as pytest finds it through its entry point."""

import gzip
import json
import re
import shutil

import pytest

from equiv.reports.fixture import respell
from equiv.reports.screen import Fact
from tests.support import get_sides, read_golden, run_equiv

pytest_plugins = ["pytester"]

TEST = """
def test_kernels(equiv_baseline):
    equiv_baseline("build", "baselines/kernels.json"{})
"""


@pytest.fixture(scope="module", autouse=True)
def loaded(tmp_path_factory):
    """pytester forgets whatever a run in this process imports, so each would import equiv anew."""
    left, right = get_sides("cuda-stack-frame")
    snapshot = tmp_path_factory.mktemp("loaded") / "left.json"
    run_equiv("snapshot", left, "-o", snapshot)
    run_equiv("compare", snapshot, right)


@pytest.fixture
def project(pytester, monkeypatch):
    monkeypatch.setenv("PYTEST_DISABLE_PLUGIN_AUTOLOAD", "1")
    monkeypatch.setenv("PYTEST_ADDOPTS", "-p equiv")
    pytester.makepyfile(**{"tests/test_device": TEST.format("")})
    build_as(pytester, "left")
    return pytester


@pytest.fixture
def baseline(project):
    return project.path / "tests/baselines/kernels.json"


def build_as(project, side, folder="build"):
    source = get_sides("cuda-stack-frame")[side == "right"]
    shutil.copytree(source, project.path / folder, dirs_exist_ok=True)


def expect_failure(result, *lines):
    result.assert_outcomes(failed=1)
    result.stdout.fnmatch_lines(lines)
    result.stdout.no_re_match_line(r".*(equiv[/\\]\w+\.py|pytest_plugin|above exception)")


def test_an_unrelated_run_loads_nothing_else(pytester):
    pytester.makeconftest("""
        import atexit, sys
        atexit.register(lambda: print("loaded:", *sorted(name for name in sys.modules if "equiv" in name)))
    """)
    pytester.makepyfile("def test_unrelated(): assert 1 + 1 == 2")
    result = pytester.runpytest_subprocess()
    result.assert_outcomes(passed=1)
    result.stdout.fnmatch_lines(["loaded: equiv equiv.pytest_plugin"])


def test_the_life_of_a_baseline(project, baseline):
    expect_failure(project.runpytest(), "E*there is no baseline *kernels.json: run pytest --equiv-update*")
    assert not baseline.exists()

    result = project.runpytest("--equiv-update")
    result.assert_outcomes(passed=1)
    result.stdout.fnmatch_lines([f"equiv wrote {baseline}"])
    written = baseline.read_bytes()

    build_as(project, "right")
    expect_failure(
        project.runpytest(),
        '>*equiv_baseline("build", *',
        "E*DIFFERING  1 of 2 kernels changed*",
        "E*pick*stack frame 256 -> 32*",
        "E*run pytest --equiv-update*",
    )
    assert baseline.read_bytes() == written

    project.runpytest("--equiv-update").assert_outcomes(passed=1)
    project.runpytest().assert_outcomes(passed=1)


def test_a_bad_build_never_becomes_the_baseline(project, baseline):
    project.runpytest("--equiv-update").assert_outcomes(passed=1)
    written = baseline.read_bytes()
    whole = project.path / "build/frame.fatbin"
    (project.path / "build/cut.fatbin").write_bytes(whole.read_bytes()[:-100])
    lines = ("E*INCONCLUSIVE*", "E*cut.fatbin*", "E*kernels.json was not written.", "equiv wrote no baseline")
    expect_failure(project.runpytest("--equiv-update"), *lines)

    shutil.rmtree(project.path / "build")
    expect_failure(project.runpytest("--equiv-update"), "E*build: *")
    project.mkdir("build")
    expect_failure(project.runpytest("--equiv-update"), "E*no device code was found in build*")
    assert baseline.read_bytes() == written
    assert list(baseline.parent.iterdir()) == [baseline]


def test_options_reach_the_update_and_the_comparison(project):
    options = ', exclude=["stale/*"], exact=True, expect_compressed="left"'
    project.makepyfile(**{"tests/test_device": TEST.format(options)})
    build_as(project, "right", "build/stale")
    project.runpytest("--equiv-update").assert_outcomes(passed=1)
    build_as(project, "right")
    expect_failure(
        project.runpytest(), "E*DIFFERING  1 of 2 kernels changed in frame.fatbin", "E*FAILED  --exact*"
    )


def test_a_build_that_fails_a_gate_is_no_baseline(project, baseline):
    project.makepyfile(**{"tests/test_device": TEST.format(', targets="sm_86,sm_90"')})
    expect_failure(project.runpytest("--equiv-update"), "E*FAILED  --targets*", "E*was not written.")
    assert not baseline.exists()


def test_an_update_overwrites_only_snapshots(project, baseline):
    baseline.parent.mkdir()
    baseline.write_text("something else")
    expect_failure(project.runpytest("--equiv-update"), "E*kernels.json is not a snapshot*")
    assert baseline.read_text() == "something else"


def test_builds_that_share_a_baseline_must_agree_in_an_update(project):
    build_as(project, "right", "other")
    project.makepyfile(
        **{"tests/test_device": TEST.format("") + '    equiv_baseline("other", "baselines/kernels.json")'}
    )
    expect_failure(project.runpytest("--equiv-update"), '>*equiv_baseline("other", *', "E*DIFFERING*")


@pytest.mark.parametrize("flags", [["-n2"], ["--dist=each", "--tx=2*popen"]], ids=["load", "each"])
@pytest.mark.slow
def test_they_must_agree_under_xdist_too(project, flags):
    build_as(project, "right", "other")
    project.makepyfile(**{"tests/test_other": TEST.format("").replace('"build"', '"other"')})
    result = project.runpytest_subprocess("-p", "xdist", *flags, "--equiv-update")
    result.assert_outcomes(passed=1, failed=1)
    result.stdout.fnmatch_lines(["E*DIFFERING*", "equiv wrote *kernels.json"])


def test_an_update_in_a_forked_test_is_refused(project, baseline):
    project.makeconftest("""
        import os, pytest

        @pytest.fixture(autouse=True)
        def forked(monkeypatch):
            monkeypatch.setattr(os, "getpid", lambda: 0)
    """)
    expect_failure(project.runpytest("--equiv-update"), "E*needs all tests in one process*")
    assert not baseline.exists()


def test_a_compressed_baseline_with_a_path_map(project, baseline):
    test = TEST.format(', path_map={"/checkout/": "/src"}').replace(".json", ".json.gz")
    project.makepyfile(**{"tests/test_device": test})
    for flags in (["--equiv-update"], ["--equiv-update"], []):
        project.runpytest(*flags).assert_outcomes(passed=1)
    document = json.loads(gzip.decompress(baseline.with_suffix(".json.gz").read_bytes()))
    assert document["notes"]["path_map"] == [{"old": "/checkout", "new": "/src"}]


def test_a_review_fails_only_if_a_kernel_got_worse(project):
    project.makepyfile(**{"tests/test_device": TEST.format(", review=True")})
    project.runpytest("--equiv-update").assert_outcomes(passed=1)
    build_as(project, "right")
    project.runpytest().assert_outcomes(passed=1)
    project.runpytest("--equiv-update").stdout.fnmatch_lines(["equiv wrote *kernels.json"])
    build_as(project, "left")
    expect_failure(project.runpytest(), "E*WORSE  1 kernel is likely slower*", "E*run pytest --equiv-update*")
    project.makepyfile(**{"tests/test_device": TEST.format(', review=True, accept="pick"')})
    project.runpytest().assert_outcomes(passed=1)


@pytest.mark.parametrize(
    ("options", "is_kept"),
    [("", True), (", review=True", False), (', exclude="x"', False), (", exact=True", False)],
)
def test_an_update_keeps_a_baseline_that_still_serves(project, baseline, options, is_kept):
    """It is of format 1, and of an equivalent build."""
    shutil.rmtree(project.path / "build")
    shutil.copytree(get_sides("hip-cuid-moves-text")[1], project.path / "build")
    baseline.parent.mkdir()
    baseline.write_bytes(released := read_golden("snapshots/v1/hip-cuid-moves-text.json"))
    project.makepyfile(**{"tests/test_device": TEST.format(options)})
    project.runpytest("--equiv-update").assert_outcomes(passed=1)
    assert (baseline.read_bytes() == released) == is_kept
    project.runpytest("--equiv-update").stdout.fnmatch_lines(["equiv wrote no baseline"])


def test_the_fixture_finds_the_policy_and_names_a_baseline_that_is_out_of_date(project):
    project.makepyfile(**{"tests/test_device": TEST.format(", review=True")})
    project.runpytest("--equiv-update").assert_outcomes(passed=1)
    project.runpytest().stdout.no_fnmatch_line("*out of date*")
    build_as(project, "right")
    result = project.runpytest("-W", "error")
    result.assert_outcomes(passed=1)
    result.stdout.fnmatch_lines(["equiv: *kernels.json is out of date*--equiv-update*"])
    project.makepyprojecttoml('[tool.equiv.review]\nfail-on = ["code"]')
    expect_failure(project.runpytest(), "E*policy       pyproject.toml")
    project.makepyfile(**{"tests/test_device": TEST.format(", review=True, config=None")})
    project.runpytest().assert_outcomes(passed=1)


@pytest.mark.parametrize(
    ("case", "options", "advice"),
    [
        ("hip-review-occupancy", "review=True", r"to accept +(.*)"),
        ("reviews/lost-ptx", "review=True", r"to accept +(.*)"),
        ("reviews/lost-jit-option", "review=True", r"--fail-on ([a-z,]*[a-z])"),
    ],
)
def test_a_failure_advises_keywords_that_make_it_pass(project, case, options, advice):
    def run_on(side, keywords, *flags):
        shutil.rmtree(project.path / "build")
        shutil.copytree(get_sides(case)[side], project.path / "build")
        project.makepyfile(**{"tests/test_device": TEST.format(f", {keywords}")})
        return project.runpytest(*flags)

    run_on(0, options, "--equiv-update").assert_outcomes(passed=1)
    (failed := run_on(1, options)).assert_outcomes(failed=1)
    report = "\n".join(line for line in failed.outlines if line.startswith("E "))
    found = re.search(advice, report)[1]
    keywords = f'fail_on=["{found}"]' if advice.startswith("--") else found
    run_on(1, f"{options}, {keywords}").assert_outcomes(passed=1)


def test_flags_become_keywords():
    [fact] = respell([Fact("", "--path-map '/my src=/src' --path-map /b=/c --subset", is_command=True)])
    assert fact.text == 'path_map=["/my src=/src", "/b=/c"], subset=True'
