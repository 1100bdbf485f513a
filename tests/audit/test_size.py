"""Where the bytes go, on real compiler output."""

import gzip
import io
import json
import lzma
import shutil
from importlib.resources import files

import jsonschema
import pytest
from elftools.elf.elffile import ELFFile

from equiv.api.options import start_run
from equiv.api.sides import load
from equiv.audit.duplicates import find_clashes
from equiv.kernel_names import get_family
from scripts.samples.packages import make_ar, make_tar, make_zip
from tests.support import CASES, GOLDEN, get_sides, make_sides, make_tree, read_golden, run_equiv
from tests.support.made_up_builds import HOSTILE_NAMES, write_hostile_pair, write_pair

SCHEMA = json.loads((files("equiv") / "schemas/size.json").read_text())
COPIES = GOLDEN / "samples/libcopies.so"
CUTS = ("by_target", "by_kind", "by_section", "by_file", "by_family", "by_kernel")


def measure(*arguments):
    return run_equiv("size", *arguments, "--format", "json").json


def add_up(rows):
    return sum(row["stored_size"] for row in rows), sum(row["size"] for row in rows)


def by_name(rows):
    return {row["name"]: row for row in rows}


@pytest.mark.parametrize("case", CASES)
def test_every_cut_adds_up_exactly(case):
    report = measure(*get_sides(case))
    totals = [(build["stored_size"], build["size"]) for build in report["builds"]]
    for cut in CUTS:
        assert [add_up(build[cut]) for build in report["builds"]] == totals
        assert add_up(report["changes"][cut]) == (totals[1][0] - totals[0][0], totals[1][1] - totals[0][1])
        assert all(
            min(row["size"], row["stored_size"]) >= 0 for build in report["builds"] for row in build[cut]
        )


@pytest.mark.parametrize("case", ["cuda-concat-vs-none", "cuda-size-vs-none", "hip-ccob-zlib"])
def test_a_file_that_is_one_container_is_counted_to_its_last_byte(case):
    for side in get_sides(case):
        [file] = side.iterdir()
        [build] = measure(side)["builds"]
        assert build["stored_size"] == file.stat().st_size


def test_inflated_sizes_are_the_vendor_extractors():
    [build] = measure(GOLDEN / "cuda-concat-vs-none/left")["builds"]
    images = CASES["cuda-concat-vs-none"]["images"]["left"]
    for kind in ("cubin", "ptx"):
        expected = sum(image["size"] for image in images if image["kind"] == kind)
        assert by_name(build["by_kind"])[kind]["size"] == expected


@pytest.mark.parametrize(
    ("path", "targets", "kernels"),
    [
        ("cuda-concat-vs-none/left", True, True),
        ("hip-hsaco-on-off/left", True, True),
        ("cuda-size-vs-none/left", False, True),
        ("cuda-size-vs-none/right", False, False),
    ],
)
def test_shares_of_what_was_compressed_as_one_are_estimates(path, targets, kernels):
    [build] = measure(GOLDEN / path)["builds"]
    marks = {cut: {row["estimate"] for row in build[cut] if row["role"] != "rest"} for cut in CUTS}
    assert (marks["by_file"], marks["by_target"], marks["by_kernel"]) == ({False}, {targets}, {kernels})
    assert ("~" in run_equiv("size", GOLDEN / path).out) == kernels


def test_sealed_images_are_counted_by_their_stored_bytes():
    [build] = measure(GOLDEN / "samples/lto-13.4-compressed.fatbin")["builds"]
    row = by_name(build["by_kind"])["ltoir"]
    assert (row["count"], row["sealed"], row["size"]) == (1, 1, row["stored_size"])


@pytest.mark.parametrize(
    ("symbol", "family"),
    [
        ("axpy", "axpy"),
        ("_Z4axpyfPf", "axpy"),
        ("_ZN2ns4fillIfLi4EEEvPT_", "ns::fill<>"),
        ("_Z5twiceIfET_S0_", "twice<>"),
        ("_Z5twiceIjEjT_", "twice<>"),
        ("_Z3runISt4pairIiS0_IffEEEvT_", "run<>"),
        ("_ZN4TileIfE4loadILi2EEEvv", "Tile<>::load<>"),
        ("_ZN12_GLOBAL__N_14fillIiEEvv", "(anonymous namespace)::fill<>"),
        ("_ZN3VecIfEltERKS0_", "Vec<>::operator<"),
        ("_ZN3VecIfErsEi", "Vec<>::operator>>"),
        ("_Z3runIfEv4FlagIXgtstT_Li2EEE", "run<>"),
        ("_ZTSZ5scaleIfEvPT_EUlvE_", "scale<>()::'lambda'"),
        ("_ZN36_INTERNAL_0123abcd_4_k_cu_89abcdef_14stepEv", "step"),
    ],
)
def test_family(symbol, family):
    assert get_family(symbol).removesuffix("()") == family


def test_instantiations_and_twins_are_counted_once_over_all_targets(tmp_path):
    same = ["_Z4fillIiEvv", "_Z4fillIjEvv"]
    left, _ = write_pair(tmp_path, ["_Z4fillIfEvv"], same, targets=("sm_80", "sm_90"))
    [build] = measure(left)["builds"]
    assert by_name(build["by_family"])["fill<>"]["count"] == 3
    [twins] = build["identical_kernels"]
    assert (twins["symbols"], twins["families"], twins["targets"]) == (same, ["fill<>"], ["sm_80", "sm_90"])


def test_kernels_that_differ_in_a_constant_are_no_twins():
    assert measure(GOLDEN / "cuda-kernel-added/right")["builds"][0]["identical_kernels"] == []


def test_an_image_is_a_repeat_however_it_is_stored(tmp_path):
    left, right = get_sides("cuda-size-vs-none")
    shutil.copy(left / "axpy.fatbin", tmp_path / "on")
    shutil.copy(right / "axpy.fatbin", tmp_path / "off")
    [raw] = measure(right)["builds"]
    repeats = measure(tmp_path)["builds"][0]["repeated_images"]
    assert raw["repeated_images"] == []
    assert [(each["copies"], each["files"]) for each in repeats] == [(2, ["off", "on"])] * raw["images"]
    images = [row for row in raw["by_kind"] if row["role"] != "rest"]
    assert sum(each["spare_stored_size"] for each in repeats) == add_up(images)[0]


def test_what_grew_comes_first():
    left, right = get_sides("cuda-kernel-added")
    grown, shrunk = (measure(*sides)["changes"]["by_family"][0] for sides in ((left, right), (right, left)))
    assert (grown["name"], grown["status"], shrunk["status"]) == ("mix_extra", "added", "removed")
    assert grown["size"] == -shrunk["size"] > 0
    assert "mix_extra (added)" in run_equiv("size", left, right).out


@pytest.mark.parametrize("case", ["cuda-module-id", "sycl-aot-fat-uid", "tree-wheels-auditwheel"])
def test_generated_ids_and_versions_add_and_remove_nothing(case):
    changes = measure(*get_sides(case))["changes"]
    assert {row["status"] for cut in CUTS for row in changes[cut] if row["role"] != "rest"} == {"changed"}


@pytest.mark.parametrize("case", ["tree-meson-embedded", "cuda-lto-only-change", "sycl-aot-fat-uid"])
def test_a_snapshot_is_measured_like_its_build(tmp_path, case):
    left, _ = get_sides(case)
    run_equiv("snapshot", left, "-o", tmp_path / "gpu.json")
    live, stored = (
        measure(path)["builds"][0] | {"path": "", "skipped": []} for path in (left, tmp_path / "gpu.json")
    )
    assert stored == live
    assert not any(measure(tmp_path / "gpu.json", left)["changes"].values())


def test_nothing_and_damage_exit_2(tmp_path):
    left, _ = get_sides("cuda-size-vs-none")
    for arguments in ((tmp_path,), (left, tmp_path)):
        status, out, _ = run_equiv("size", *arguments)
        assert (status, "no device code was found" in out) == (2, True)
    (tmp_path / "cut").write_bytes((left / "axpy.fatbin").read_bytes()[:-100])
    status, out, _ = run_equiv("size", left, tmp_path)
    assert (status, "problem      cut" in out) == (2, True)


def test_thousands_of_kernels_fit_one_screen(tmp_path):
    sides = write_pair(tmp_path, [f"kernel_{number}" for number in range(2000)])
    assert len(run_equiv("size", sides[0]).out.splitlines()) <= 30
    assert "kernel_1999" in run_equiv("size", sides[0], "-v").out


@pytest.mark.parametrize("name", HOSTILE_NAMES)
def test_names_stay_text(tmp_path, name):
    sides = write_hostile_pair(tmp_path, name)
    for arguments in (sides[:1], sides, (*sides, "-v"), (sides[0], "-v")):
        status, out, err = run_equiv("size", *arguments)
        assert (status, err) == (2, "")
        assert all(line.isprintable() for line in out.split("\n"))


def test_json_follows_its_schema(tmp_path):
    jsonschema.Draft202012Validator.check_schema(SCHEMA)
    for arguments in (get_sides("tree-meson-embedded"), write_pair(tmp_path, ["a", "b"], problem="c")[:1]):
        report = measure(*arguments, "--exclude", "x")
        jsonschema.Draft202012Validator(SCHEMA).validate(report)
        assert list(report["builds"][0]) == list(SCHEMA["$defs"]["build"]["properties"])


def test_only_equal_copies_in_one_file_are_spare(tmp_path):
    [build] = measure(COPIES)["builds"]
    [fill] = build["copied_kernels"]
    assert (fill["symbol"], fill["copies"], fill["targets"]) == ("_Z4fillILi3EEvPf", 3, ["sm_80"])
    assert 3 * fill["spare_size"] == 2 * by_name(build["by_kernel"])[fill["symbol"]]["size"]
    assert "3 copies in libcopies.so: fill<>" in run_equiv("size", COPIES).out
    single = read_golden("cuda-size-vs-none/left/axpy.fatbin")
    assert measure(make_tree(tmp_path, {"a": single, "b": single}))["builds"][0]["copied_kernels"] == []


def test_only_an_exported_name_with_other_code_clashes():
    with start_run() as run:
        (build,), get_forms = load(run, [COPIES])
        clashes = find_clashes(build, get_forms)
    assert clashes == (("_Z5scaleILi5EEvPf", "libcopies.so", ("sm_80",)),)


def test_debug_information_is_the_size_of_its_sections(tmp_path):
    run_equiv("extract", COPIES, "-o", tmp_path / "out")
    cubins = [ELFFile(io.BytesIO(path.read_bytes())) for path in tmp_path.rglob("*.cubin")]
    expected = sum(it["sh_size"] for cubin in cubins for it in cubin.iter_sections() if ".debug_" in it.name)
    [build] = measure(COPIES)["builds"]
    assert by_name(build["by_family"])["(debug information)"]["size"] == expected > 0
    assert "(debug information)" in run_equiv("size", COPIES).out


@pytest.mark.parametrize(
    ("pack", "error"),
    [
        (make_zip, 0.05),
        (lambda members: gzip.compress(make_tar(members)), 0.1),
        (lambda members: make_zip({"inner.tar": make_tar(members)}), 0.1),
        (lambda members: make_ar([("data.tar.xz", lzma.compress(make_tar(members)))]), 0.6),
    ],
)
def test_the_download_is_near_what_removing_a_target_saves(tmp_path, pack, error):
    run_equiv("extract", GOLDEN / "samples/stir.hsaco", "-o", tmp_path / "out")
    members = {it: next(tmp_path.rglob(f"*{it}*")).read_bytes() for it in ("gfx90a", "gfx1100")}
    (path := tmp_path / "package").write_bytes(pack(members))
    estimate = measure(path)["builds"][0]["estimated_download"]
    for target in members:
        saved = len(pack(members)) - len(pack(members | {target: b""}))
        assert estimate[target] == pytest.approx(saved, rel=error)
    assert "as an estimate" in run_equiv("size", path).out


def test_only_a_compressed_package_has_a_download(tmp_path):
    (tmp_path / "plain.tar").write_bytes(make_tar({"libcopies.so": COPIES.read_bytes()}))
    for path in (COPIES, tmp_path / "plain.tar", tmp_path):
        assert measure(path)["builds"][0]["estimated_download"] is None


def test_a_renamed_kernel_is_one_row(tmp_path):
    old, new = "_Z5scalePf", "_Z5scalePfi"
    left, right = (
        write_pair(make_tree(tmp_path / name, {}), [name], ["other"])[side]
        for side, name in enumerate((old, new))
    )
    rows = [row for row in measure(left, right)["changes"]["by_kernel"] if row["role"] == "kernel"]
    assert [(row["name"], row["status"], row["renamed_from"]) for row in rows] == [(new, "changed", old)]
    assert "1 kernel renamed" in run_equiv("size", left, right).out


def test_a_moved_kernel_is_said_to_be(tmp_path):
    axpy, mix = (
        read_golden("cuda-size-vs-none/left/axpy.fatbin"),
        read_golden("cuda-kernel-added/left/k.fatbin"),
    )
    sides = make_sides(tmp_path, {"a": axpy + mix}, {"a": axpy, "b": mix})
    rows = [row for row in measure(*sides)["changes"]["by_kernel"] if row["moved"]]
    assert {(row["name"], row["size"]) for row in rows} == {("mix_a", 0), ("mix_m", 0), ("mix_z", 0)}
    assert "3 kernels moved" in run_equiv("size", *sides).out
