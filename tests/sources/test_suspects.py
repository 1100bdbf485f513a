"""Files that are named as device code, or stand for some, and hold none."""

import gzip

import pytest

from scripts.samples.packages import make_lfs_pointer, make_zip


class TestSuspects:
    @pytest.mark.parametrize("name", ["k.cubin", "K.PTX", "k.hsaco.br", "k.co.gz"])
    def test_a_name_raises_suspicion(self, compare_files, name):
        assert compare_files(b"one", b"other", name).verdict == "inconclusive"
        assert compare_files(b"one", b"one", name).passed

    def test_a_link_to_what_was_not_fetched(self, compare_files):
        assert (
            compare_files(".git/annex/objects/l", ".git/annex/objects/r", "k.cubin").verdict == "inconclusive"
        )

    def test_the_attributes_that_macos_leaves_are_none(self, compare_files):
        assert compare_files(b"\0\5\x16\7 one", b"\0\5\x16\7 other", "._k.cubin").passed

    def test_also_in_a_package(self, compare_files):
        left, right = (make_zip([("k.spv.gz", gzip.compress(each))]) for each in (b"", b"other"))
        assert [problem.file for problem in compare_files(left, right).problems][:1] == [
            "file!k.spv.gz!k.spv"
        ]

    @pytest.mark.parametrize(
        ("name", "passes"), [("libk.so", False), ("k.tar.xz", False), ("logo.png", True)]
    )
    def test_unequal_lfs_pointers(self, compare_files, name, passes):
        assert compare_files(make_lfs_pointer(1), make_lfs_pointer(2), name).passed is passes
        assert compare_files(make_lfs_pointer(1), make_lfs_pointer(1).replace(b"\n", b"\r\n"), name).passed
