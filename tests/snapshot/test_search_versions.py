"""Snapshots of a release that found less device code than this one."""

import gzip
import json

import pytest

import equiv
from equiv import api
from scripts.samples.packages import make_lfs_pointer
from tests.support import GOLDEN, list_warnings, make_tree, read_golden

UNSEEN_AT_FIRST = {
    "k.bin": b"header " * 9 + gzip.compress(read_golden("cuda-jit-options/right/axpy.fatbin")),
    "k.cubin": make_lfs_pointer(1),
}


class TestFirstSearchVersion:
    RELEASED = GOLDEN / "snapshots/v1/cuda-concat-vs-none.json"
    RAW = read_golden("cuda-concat-vs-none/right/axpy.fatbin")

    def make(self, tmp_path, files):
        build = make_tree(tmp_path / "build", {"axpy.fatbin": self.RAW} | files)
        api.take_snapshot(build, tmp_path / "new.json")
        return build, tmp_path / "new.json"

    def test_what_it_could_not_see_is_a_warning(self, tmp_path):
        result = equiv.compare(self.RELEASED, self.make(tmp_path, UNSEEN_AT_FIRST)[0])
        assert result.passed
        assert "not-in-snapshot" in list_warnings(result)

    @pytest.mark.parametrize("order", [1, -1])
    def test_a_newer_snapshot_cannot_leave_it_out(self, tmp_path, order):
        result = equiv.compare(*[self.RELEASED, self.make(tmp_path, UNSEEN_AT_FIRST)[1]][::order])
        assert (result.verdict, {each.code for each in result.problems}) == (
            "inconclusive",
            {"outdated-snapshot"},
        )

    def test_a_newer_snapshot_of_the_same_code(self, tmp_path):
        assert equiv.compare(self.RELEASED, self.make(tmp_path, {})[1]).verdict == "identical"

    def test_a_target_in_a_container_that_both_saw_still_differs(self, tmp_path):
        document = json.loads(self.RELEASED.read_text())
        document["files"]["axpy.fatbin"][0]["images"].pop()
        (tmp_path / "old.json").write_text(json.dumps(document))
        assert equiv.compare(tmp_path / "old.json", self.make(tmp_path, {})[1]).verdict == "differing"
