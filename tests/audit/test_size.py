"""Where the bytes go, on real compiler output."""

import json
import shutil
from importlib.resources import files

import jsonschema
import pytest

from equiv.kernel_names import get_family
from tests.support import CASES, GOLDEN, get_sides, run_equiv
from tests.support.made_up_builds import HOSTILE_NAMES, write_hostile_pair, write_pair

SCHEMA = json.loads((files("equiv") / "schemas/size.json").read_text())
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
