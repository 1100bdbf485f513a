"""Symlinks, files that only look like device code, and `--subset`."""

import gzip
import tarfile

import pytest

import equiv
from scripts.samples.packages import make_lfs_pointer
from tests.support import list_warnings, make_tree, read_golden, run_equiv
from tests.support.code import HOST, NEW, OLD
from tests.support.stored_sides import compare_every_way

BASE = read_golden("cuda-jit-options/right/axpy.fatbin")
BOTH_VERSIONS = {"lib/k.so.1.0": OLD, "lib/k.so.1.1": NEW}
BOTH_FOLDERS = {"a/k.so": OLD, "b/k.so": NEW, "cpu/k.so": HOST}


def make_build(root, files):
    return make_tree(root, {"base.fatbin": BASE} | files)


@pytest.fixture(params=["folders", "packages"])
def compare(request, tmp_path):
    def compare(left, right, **options):
        sides = [make_build(tmp_path / name, files) for name, files in (("left", left), ("right", right))]
        if request.param == "packages":
            for version, folder in enumerate(sides):
                sides[version] = folder.with_suffix(".tar")
                with tarfile.open(sides[version], "w") as package:
                    package.add(folder, f"sdk-1.{version}")
        result = compare_every_way(*sides, tmp_path, **options)
        if not options:
            assert equiv.compare(*reversed(sides)).verdict == result.verdict
        return result

    return compare


class TestSymlinks:
    @pytest.mark.parametrize("options", [{}, {"subset": True}], ids=str)
    @pytest.mark.parametrize(
        ("shared", "path", "left", "right"),
        [
            (BOTH_VERSIONS, "lib/k.so.1", "k.so.1.0", "k.so.1.1"),
            (BOTH_VERSIONS, "lib/k.so.1", "k.so.1.0", NEW),
            (BOTH_VERSIONS | {"lib/k.so": "k.so.1"}, "lib/k.so.1", "k.so.1.0", "k.so.1.1"),
            (BOTH_FOLDERS, "current", "a", "b"),
            (BOTH_VERSIONS | {"a/k.so": "../lib/k.so.1.0", "b/k.so": "../lib/k.so.1.1"}, "current", "a", "b"),
            ({"a.gz": gzip.compress(OLD), "b.gz": gzip.compress(NEW)}, "k.gz", "a.gz", "b.gz"),
        ],
        ids=["file", "copy", "chain", "folder", "links in a folder", "package"],
    )
    def test_a_path_that_leads_to_other_code(self, compare, shared, path, left, right, options):
        result = compare(shared | {path: left}, shared | {path: right}, **options)
        assert (result.verdict, result.changed_kernels) == ("differing", {"pick"})
        assert "symlink" in list_warnings(result)

    @pytest.mark.parametrize("options", [{}, {"subset": True}], ids=str)
    @pytest.mark.parametrize(
        "other", ["cpu/k.so", "nowhere", "k.so", HOST], ids=["host", "dangling", "loop", "file"]
    )
    @pytest.mark.parametrize("order", [1, -1], ids=["lost", "gained"])
    def test_a_path_that_leads_to_no_code(self, compare, other, order, options):
        sides = [BOTH_FOLDERS | {"k.so": "a/k.so"}, BOTH_FOLDERS | {"k.so": other}]
        assert compare(*sides[::order], **options).verdict == "differing"

    def test_a_folder_that_leads_to_no_code(self, compare):
        assert compare(BOTH_FOLDERS | {"now": "a"}, BOTH_FOLDERS | {"now": "cpu"}).verdict == "differing"

    def test_a_copy_does_not_excuse_another_link(self, compare):
        left = {"a.so": OLD, "b.so": "a.so", "c.so": "a.so"}
        assert compare(left, {"a.so": OLD, "b.so": OLD, "c.so": HOST}).verdict == "differing"

    def test_a_copy_does_not_excuse_a_file_that_lost_its_code(self, compare):
        assert compare({"a.so": OLD, "b.so": "a.so"}, {"a.so": HOST, "b.so": OLD}).verdict == "differing"

    def test_a_stale_library_behind_a_link_in_another_folder(self, compare):
        built = {"src/k.so.1.0": OLD, "src/k.so.1.1": NEW, "src/k.so.1": "k.so.1.1"}
        assert compare(
            {"lib/k.so.1.0": OLD, "lib/k.so.1": "k.so.1.0"}, built, subset=True
        ).changed_kernels == {"pick"}

    @pytest.mark.parametrize(
        ("left", "right"),
        [
            ({"k.so.1.0": OLD, "k.so.1": "k.so.1.0"}, {"k.so.1.0": OLD, "k.so.1": OLD}),
            ({"k.so.1.0": OLD, "k.so.1": "k.so.1.0"}, {"k.so.1": OLD}),
            ({"k.so.1.0": OLD, "k.so.1": "k.so.1.0"}, {"k.so.1.1": OLD, "k.so.1": OLD}),
            ({"a.so": OLD, "b.so": "a.so"}, {"a.so": "b.so", "b.so": OLD}),
            ({"lib64/k.so": OLD, "lib": "lib64"}, {"lib64/k.so": OLD, "lib/k.so": OLD}),
            ({"store/x": OLD, "real/k.so": "../store/x", "lib": "real"}, {"lib/k.so": OLD}),
            (
                {"a.gz": gzip.compress(OLD), "k.gz": "a.gz"},
                dict.fromkeys(("a.gz", "k.gz"), gzip.compress(OLD)),
            ),
            ({"k.so.1": OLD, "k.so": "k.so.1"}, {"k.so.1": OLD}),
            ({"a/k.so": OLD, "a/up": ".."}, {"a/k.so": OLD, "a/up": ".."}),
        ],
    )
    def test_every_path_leads_to_the_same_code(self, compare, left, right):
        assert compare(left, right).verdict == "identical"

    @pytest.mark.parametrize("code", [OLD, NEW], ids=["equal", "changed"])
    def test_links_to_paired_files_add_nothing(self, compare, code):
        left, right = (
            {f"v{version}/k.so.{version}": data, f"v{version}/k.so": f"k.so.{version}", "now": f"v{version}"}
            for version, data in (("1.0", OLD), ("1.1", code))
        )
        result = compare(left, right)
        assert (len(result.details.files), list_warnings(result)) == (2, [])

    def test_links_to_folders_are_followed_only_so_far(self, compare, monkeypatch):
        monkeypatch.setattr("equiv.match.links._MOST_PATHS_FOLLOWED", 1)
        result = compare(BOTH_FOLDERS | {"now": "a"}, BOTH_FOLDERS | {"now": "b"})
        assert (result.verdict, [problem.code for problem in result.problems]) == ("inconclusive", ["limit"])


class TestSuspects:
    @pytest.mark.parametrize("content", [HOST, make_lfs_pointer(1)], ids=["named", "pointer"])
    @pytest.mark.parametrize("name", ["k.cubin", "moved/other.cubin"])
    def test_equal_bytes_are_a_warning(self, compare, content, name):
        result = compare({"k.cubin": content}, {name: content})
        assert (result.verdict, list_warnings(result)) == ("identical", ["suspect"])

    @pytest.mark.parametrize("options", [{}, {"subset": True}], ids=str)
    @pytest.mark.parametrize(
        ("left", "right"),
        [
            ({"k.cubin": HOST}, {"k.cubin": HOST + b"!"}),
            ({"k.so": make_lfs_pointer(1)}, {"k.so": make_lfs_pointer(2)}),
            ({"k.cubin": HOST}, {}),
            ({"k.fatbin": OLD}, {"k.fatbin": b""}),
            ({"lib/k.so": make_lfs_pointer(1)}, {"src/k.so": OLD}),
            ({"k.gz": gzip.compress(OLD)}, {"k.gz": make_lfs_pointer(1)}),
            *[tuple({"a.co": b"a", "b.co": b"b", "k.co": target} for target in ("a.co", "b.co"))],
        ],
    )
    def test_anything_else_is_a_problem(self, compare, left, right, options):
        result = compare(left, right, **options)
        assert (result.verdict, {problem.code for problem in result.problems}) == (
            "inconclusive",
            {"suspect"},
        )

    def test_a_surplus_one_is_none(self, compare):
        assert compare({}, {"k.cubin": make_lfs_pointer(1)}, subset=True, targets=["sm_80"]).passed

    def test_check_warns_of_a_name(self, tmp_path):
        result = equiv.check(make_build(tmp_path, {"k.cubin": HOST}))
        assert (result.passed, [notice.code for notice in result.warnings]) == (True, ["suspect"])

    def test_no_gate_passes_beside_a_pointer(self, tmp_path):
        result = equiv.check(make_build(tmp_path, {"k.so": make_lfs_pointer(1)}), targets=["sm_80"])
        assert ([gate.answer for gate in result.gates], result.problems[0].file) == (["not known"], "k.so")
        assert equiv.check(tmp_path, targets=["sm_80"], exclude="k.so").passed


@pytest.mark.parametrize(
    ("left", "right", "verdict"),
    [
        ({"lib/k.so": HOST}, {"src/k.so": OLD}, "differing"),
        ({"lib/k.so.1.0": HOST}, {"src/k.so.1.1": OLD, "stage/k.so.1.1": OLD}, "differing"),
        ({"bin/tool": HOST}, {"src/tool": OLD}, "differing"),
        ({"lib/k.so": HOST}, {"stage/lib/k.so": OLD, "stubs/k.so": HOST}, "differing"),
        ({"lib/k.so": HOST}, {"gpu/k.so": OLD, "cpu/k.so": HOST}, "identical"),
        ({"lib/k.so": HOST}, {"lib/k.so": HOST, "test/k.so": OLD}, "identical"),
        ({"lib/k.so": HOST}, {"src/other.so": OLD}, "identical"),
    ],
)
def test_the_gpu_twin_of_a_host_file_is_no_surplus(compare, left, right, verdict):
    result = compare(left, right, subset=True)
    assert (result.verdict, "host-only-twin" in list_warnings(result)) == (verdict, verdict == "differing")


@pytest.mark.parametrize(
    "content", [b"", b"{", OLD[:3], make_lfs_pointer(1)], ids=["empty", "json", "cut", "pointer"]
)
@pytest.mark.parametrize("other", ["", "base.fatbin"], ids=["folder", "file"])
@pytest.mark.parametrize("options", [[], ["--subset"]], ids=str)
@pytest.mark.parametrize("order", [1, -1])
def test_a_side_that_is_one_file_without_device_code(tmp_path, content, other, options, order):
    (tmp_path / "gpu.json").write_bytes(content)
    sides = [tmp_path / "gpu.json", make_build(tmp_path / "build", {}) / other]
    outcome = run_equiv("compare", *sides[::order], *options, "--format", "json")
    assert (outcome.status, outcome.json["verdict"]) == (2, "inconclusive")
    assert [problem["file"] for problem in outcome.json["problems"]] == ["gpu.json"]
