"""Follows the advice that needs no compiler, and sees the run pass. `tests/live` follows the rest."""

import shlex
import shutil

import pytest

import equiv
from scripts.samples.hosts import LTCG_HEADER
from tests.support import GOLDEN, get_sides, make_sides, make_tree, read_golden, run_equiv

LTO_OBJECTS = [read_golden(f"cuda-lto-only-change/{side}/callee.o") for side in ("left", "right")]
LINKED = read_golden("cuda-patch-upgrade/left/axpy.fatbin")
OTHER = read_golden("cuda-assert-path/left/check.fatbin")


def get_hints(*arguments):
    return run_equiv("compare", *arguments, "--format", "json").json["hints"]


def find_hint(start, *arguments):
    [hint] = [hint for hint in get_hints(*arguments) if hint.startswith(start)]
    return hint


class TestSourcePaths:
    SIDES = get_sides("cuda-assert-path")

    def test_the_printed_path_map_passes(self):
        options = shlex.split(find_hint("add ", *self.SIDES))[1:]
        assert run_equiv("compare", *self.SIDES, *options).status == 0

    def test_a_snapshot_is_taken_again(self, tmp_path):
        left, right = self.SIDES
        baseline = tmp_path / "gpu.json"
        run_equiv("snapshot", left, "-o", baseline)
        assert "--path-map DIR=/src" in find_hint("Take the snapshot again", baseline, right)
        run_equiv("snapshot", left, "-o", baseline, "--path-map", "gen-a=/src")
        assert "--path-map DIR=/src" in find_hint("Compare with", baseline, right)
        assert run_equiv("compare", baseline, right, "--path-map", "gen-b=/src").status == 0

    def test_no_path_map_is_offered_where_it_would_not_help(self):
        hints = " ".join(get_hints(*get_sides("hip-diff-source-path-in-data")))
        assert "-ffile-prefix-map=DIR=." in hints
        assert "--path-map" not in hints
        assert "-Xcompiler" not in hints

    @pytest.mark.parametrize("report", ["text", "markdown", "junit", "html"])
    def test_each_report_names_the_map(self, report, tmp_path):
        page = tmp_path / "report.html"
        output = ("--html", page) if report == "html" else ("--format", report)
        outcome = run_equiv("compare", *self.SIDES, "--path-map", "gen-a=gen-b", *output)
        assert "--path-map gen-a=gen-b" in (page.read_text() if report == "html" else outcome.out)

    def test_the_show_command_carries_the_map(self):
        command = find_hint("equiv show", *get_sides("cuda-stack-frame"), "--path-map", "/my src=/src")
        assert command.endswith(" --path-map '/my src=/src'")
        outcome = run_equiv(*shlex.split(command)[1:])
        assert (outcome.err, "pick" in outcome.out) == ("", True)


class TestUnlinkedCode:
    def test_lto_ir_is_skipped_beside_a_linked_output(self, tmp_path):
        sides = make_sides(tmp_path, *({"k.o": each, "libk.so": LINKED} for each in LTO_OBJECTS))
        options = find_hint("This code", *sides).removesuffix(".").split()[-2:]
        assert run_equiv("compare", *sides, *options).status == 0

    def test_lto_ir_is_not_skipped_where_nothing_would_be_left(self):
        [hint] = get_hints(*get_sides("cuda-lto-only-change"))
        assert "linked library or program" in hint

    def test_host_lto_objects_are_excluded_beside_a_linked_output(self, tmp_path):
        objects = [{"k.o": LTCG_HEADER + b"\0__cudaRegisterFatBinary\0" + tail} for tail in (b"1", b"2")]
        [hint] = get_hints(*make_sides(tmp_path, *objects))
        assert "linked library or program" in hint
        sides = make_sides(tmp_path, *(each | {"libk.so": LINKED} for each in objects))
        options = shlex.split(find_hint("This code", *sides).removesuffix("."))[-2:]
        assert run_equiv("compare", *sides, *options).status == 0


class TestLoneFiles:
    def test_subset_is_offered_for_a_file_on_the_right(self, tmp_path):
        sides = make_sides(tmp_path, {"a.so": LINKED}, {"a.so": LINKED, "stale.so": OTHER})
        assert find_hint("A file that only", *sides).endswith("--exclude or --subset.")
        assert equiv.compare(*sides, subset=True)

    def test_only_exclude_is_offered_for_a_file_on_the_left(self, tmp_path):
        sides = make_sides(tmp_path, {"a.so": LINKED, "stale.so": OTHER}, {"a.so": LINKED})
        assert find_hint("A file that only", *sides).endswith("with --exclude.")
        assert equiv.compare(*sides, exclude=["stale.so"])


def test_a_linked_folder_is_excluded(tmp_path):
    sides = make_sides(tmp_path, {"a.so": LINKED}, {"a.so": LINKED})
    (sides[0] / "deps").symlink_to(make_tree(tmp_path / "elsewhere", {"b.so": OTHER}))
    assert find_hint("A linked folder", *sides).endswith("with --exclude.")
    assert equiv.compare(*sides, exclude=["deps"])


def test_a_target_that_other_files_keep_is_not_called_dropped(tmp_path):
    fewer, more = get_sides("cuda-missing-arch")
    left, right = shutil.copytree(more, tmp_path / "left"), shutil.copytree(fewer, tmp_path / "right")
    assert "sm_86 dropped" in run_equiv("compare", left, right).out
    for side in (left, right):
        shutil.copytree(GOLDEN / "cuda-missing-arch/right", side / "other")
    screen = run_equiv("compare", left, right).out
    assert "some images for sm_86" in screen
    assert "dropped" not in screen
