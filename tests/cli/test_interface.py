"""The public functions, the command line's habits, and the direction of imports."""

import ast
import dataclasses
import os
import pickle
import subprocess
import sys

import pytest

import equiv
from tests.support import ROOT, get_sides, make_tree, run_equiv
from tests.support.code import RAW

SAME, NOISY, CHANGED = map(get_sides, ("cuda-size-vs-none", "hip-hsaco-on-off", "cuda-stack-frame"))


def test_the_public_names():
    assert [name for name in equiv.__all__ if getattr(equiv, name).__name__ != name] == []
    with pytest.raises(AttributeError):
        equiv.take_snapshot  # noqa: B018


def test_a_result_is_frozen_plain_data_and_true_when_it_passed():
    result = equiv.compare(*CHANGED)
    assert (bool(result), result.verdict, result.changed_kernels) == (
        False,
        equiv.Verdict.DIFFERING,
        {"pick"},
    )
    assert isinstance(result.changed_kernels, frozenset)
    assert pickle.loads(pickle.dumps(result)) == result
    with pytest.raises(dataclasses.FrozenInstanceError):
        result.verdict = equiv.Verdict.IDENTICAL
    assert equiv.compare(*SAME)


def test_assert_equivalent_carries_the_text_report():
    assert equiv.assert_equivalent(*NOISY).verdict == "normalised-identical"
    with pytest.raises(AssertionError) as failure:
        equiv.assert_equivalent(*CHANGED)
    assert f"{failure.value}\n" == run_equiv("compare", *CHANGED).out


@pytest.mark.parametrize(
    ("case", "verdict", "status"),
    [
        ("cuda-size-vs-none", "identical", 0),
        ("hip-hsaco-on-off", "normalised-identical", 1),
        ("cuda-stack-frame", "differing", 1),
        ("cuda-lto-only-change", "inconclusive", 2),
    ],
)
def test_exact_moves_passed_and_never_the_verdict(case, verdict, status):
    outcome = run_equiv("compare", *get_sides(case), "--exact", "--format", "json")
    assert (outcome.json["verdict"], outcome.json["passed"], outcome.status) == (verdict, not status, status)


def test_a_failed_gate_stands_right_under_the_verdict():
    assert run_equiv("compare", *NOISY, "--exact").out.splitlines()[1].startswith("FAILED  --exact")


def test_sides_that_are_stored_alike_are_called_so(tmp_path):
    sides = [make_tree(tmp_path / side, {"a": RAW}) for side in "lr"]
    assert "stored alike" in run_equiv("compare", *sides).out.splitlines()[1]
    assert "stored alike" not in run_equiv("compare", *SAME).out


def test_bad_calls_raise_and_exit_2(tmp_path):
    os.symlink(SAME[0], link := tmp_path / "link")
    calls = {
        (SAME[0], tmp_path / "gone"): "gone: No such file",
        (SAME[0], SAME[0]): "the same",
        (SAME[0], link): "the same",
        (SAME[0], SAME[0].parent): "is inside",
        (SAME[0], SAME[0] / "axpy.fatbin"): "is inside",
    }
    for sides, complaint in calls.items():
        with pytest.raises(equiv.EquivError, match=complaint):
            equiv.compare(*sides)
        outcome = run_equiv("compare", *sides)
        assert (outcome.status, outcome.out, complaint in outcome.err) == (2, "", True)


@pytest.mark.parametrize(
    "options", [{"jobs": 0}, {"skip_kinds": ["cubins"]}, {"expect_compressed": "both"}, {"max_size": 0}]
)
def test_bad_options_raise(options):
    with pytest.raises(equiv.EquivError):
        equiv.compare(*SAME, **options)


def test_a_misspelt_option_is_not_ignored():
    with pytest.raises(TypeError, match="excludes"):
        equiv.compare(*SAME, excludes=["a"])


@pytest.mark.parametrize(
    "arguments", [[], ["compare"], ["nonsense"], ["compare", *SAME, "--max-size", "much"]]
)
def test_usage_errors_exit_2(arguments):
    assert run_equiv(*arguments).status == 2


def test_a_crash_exits_2_and_never_1(monkeypatch):
    monkeypatch.setattr("equiv.scan.compare.match", lambda *_: 1 / 0)
    outcome = run_equiv("compare", *SAME)
    assert (outcome.status, "this is a bug in equiv" in outcome.err) == (2, True)


@pytest.mark.parametrize(
    ("variables", "is_coloured"),
    [({}, False), ({"FORCE_COLOR": "1"}, True), ({"FORCE_COLOR": "1", "NO_COLOR": "1"}, False)],
)
def test_colour(monkeypatch, variables, is_coloured):
    for name in ("FORCE_COLOR", "NO_COLOR"):
        monkeypatch.setenv(name, variables.get(name, ""))
    assert ("\x1b[" in run_equiv("compare", *SAME).out) is is_coloured


def test_names_cannot_drive_the_terminal(tmp_path):
    name = "a\x1b[2J\n::error::b\u202e"
    left, right = make_tree(tmp_path / "l", {name: RAW}), make_tree(tmp_path / "r", {})
    for arguments in (
        ("compare", left, right),
        ("list", left),
        ("extract", left, "-o", tmp_path / "x", "-v"),
    ):
        screen = run_equiv(*arguments).out
        assert all(line.isprintable() and not line.startswith("::") for line in screen.splitlines())
    assert r"a\x1b[2J\n::error::b\u202e" in run_equiv("list", left).out


def test_list_exits_2_when_there_is_nothing_or_a_problem(tmp_path):
    assert run_equiv("list", SAME[0]).status == 0
    assert run_equiv("list", tmp_path).status == 2
    outcome = run_equiv("list", make_tree(tmp_path, {"cut": RAW[:-9], "whole": RAW}))
    assert (outcome.status, "cut at offset 0: expected" in outcome.out) == (2, True)


def test_a_sealed_image_has_no_size_and_is_extracted_as_stored(tmp_path):
    sample = ROOT / "golden/samples/lto-13.4-compressed.fatbin"
    [image] = run_equiv("extract", sample, "-o", tmp_path, "--format", "json").json["images"]
    assert (image["kind"], image["size"], image["sha256"]) == ("ltoir", None, None)
    assert (tmp_path / image["output"]).read_bytes() in sample.read_bytes()


def test_a_plain_comparison_imports_nothing_slow():
    script = "import sys, equiv.cli; equiv.cli.main(sys.argv[1:]); print(*sys.modules)"
    done = subprocess.run([sys.executable, "-c", script, "compare", *SAME], capture_output=True, text=True)
    loaded = set(done.stdout.splitlines()[-1].split())
    assert "equiv.match" in loaded
    assert loaded.isdisjoint({"rich", "deepdiff", "elftools", "subprocess", "zipfile"})


BASE = {"model", "errors", "ordering", "demangling", "output", "json_text"}
READERS = {"binary", "sources", "containers", "images"}
ROOMS = {
    **{room: {"model", "errors"} for room in BASE | {"binary", "results"}},
    **{room: BASE | {"binary"} for room in READERS - {"binary"}},
    **{room: BASE | {"results"} for room in ("match", "snapshot", "audit", "reports")},
    "engine": BASE | READERS | {"results", "match", "snapshot", "audit"},
    "cli": BASE | {"api", "results", "reports"},
    "pytest_plugin": BASE | {"api", "results", "reports"},
}


@pytest.mark.parametrize("room", sorted(ROOMS))
def test_imports_run_one_way(room):
    paths = [*(ROOT / "equiv").glob(f"{room}.py"), *(ROOT / "equiv" / room).rglob("*.py")]
    nodes = [node for path in paths for node in ast.walk(ast.parse(path.read_text(encoding="utf-8")))]
    names = [
        f"{node.module}.{name.name}"
        for node in nodes
        if isinstance(node, ast.ImportFrom)
        for name in node.names
    ]
    names += [name.name for node in nodes if isinstance(node, ast.Import) for name in node.names]
    assert paths
    used = {name.split(".")[1] for name in names if name.startswith("equiv.")}
    assert used - {room, "__version__"} <= ROOMS[room]


def test_a_report_to_standard_output_keeps_the_log_that_it_goes_to(tmp_path):
    (log := tmp_path / "log").write_text("before\n")
    with log.open("a") as stream:
        subprocess.run(
            [sys.executable, "-m", "equiv", "compare", *SAME, "--json", "/dev/stdout"], stdout=stream
        )
    assert log.read_text().startswith('before\n{\n "schema": 1')


def test_json_holds_no_command_for_a_ci_runner(tmp_path):
    outcome = run_equiv("list", make_tree(tmp_path, {"###[error]x": RAW}), "--format", "json")
    assert ("##[" in outcome.out, outcome.json["images"][0]["file"]) == (False, "###[error]x")


def test_skipped_kinds_do_not_count_as_stored():
    whole, cubins = (equiv.scan(SAME[1], skip_kinds=kinds) for kinds in ([], ["ptx"]))
    ptx = sum(image.storage.stored_size for image in whole.images if image.kind == "ptx")
    assert whole.containers[0].stored_size - cubins.containers[0].stored_size == ptx > 0


@pytest.mark.parametrize(
    "arguments",
    [
        ["{}"],
        ["list", ".", "{}"],
        ["list", "{}"],
        ["list", ".", "--format={}"],
        ["list", ".", "--jobs={}"],
        ["list", ".", "--max-size={}"],
        ["list", ".", "--skip-kind={}"],
        ["compare", ".", "..", "--path-map={}"],
    ],
)
def test_usage_errors_escape_what_they_echo(arguments):
    outcome = run_equiv(*(each.format("odd\x1b[2J\n::error::##[error]\udce9") for each in arguments))
    assert (outcome.status, "odd" in outcome.err) == (2, True)
    assert [text for text in ("\x1b", "\n::", "##[", "\udce9") if text in outcome.err] == []
