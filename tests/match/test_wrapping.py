"""What a container may add to an image without changing it, and what bundle ids and their order decide."""

import struct

import pytest

import equiv
from equiv.containers.fatbin import ENTRY_HEADER, HEADER
from scripts.samples.containers import iter_entries, make_bundle, pack_fatbin
from tests.support import get_sides, make_sides, read_golden, run_equiv
from tests.support.code import ONE, OTHER
from tests.support.stored_sides import compare_every_way

CODE_OBJECT = read_golden("hip-bare-vs-bundled/right/score.co")
HIP = "hipv4-amdgcn-amd-amdhsa--"


@pytest.fixture
def compare(tmp_path):
    def compare(left, right, **options):
        return compare_every_way(*make_sides(tmp_path, {"k": left}, {"k": right}), tmp_path, **options)

    return compare


@pytest.mark.parametrize(
    ("bundle_id", "verdict"),
    [
        (f"{HIP}gfx942", "identical"),
        ("hip-amdgcn-amd-amdhsa--gfx942", "identical"),
        ("hipv4-amdgcn-amd-amdhsa-unknown-gfx942", "identical"),
        (f"{HIP}gfx90a", "differing"),
        (f"{HIP}gfx942:xnack-", "differing"),
        ("hipv4-amdgcn-amd-amdhsa-gfx942", "differing"),
        ("hipv4-amdgcn-amd-amdpal--gfx942", "differing"),
        ("openmp-amdgcn-amd-amdhsa--gfx942", "differing"),
    ],
)
def test_a_code_object_against_its_bundle(compare, bundle_id, verdict):
    assert compare(CODE_OBJECT, make_bundle((bundle_id, CODE_OBJECT))).verdict == verdict


def test_a_second_entry_is_a_difference(compare):
    bundle = make_bundle((f"{HIP}gfx942", CODE_OBJECT), (f"{HIP}gfx1036", ONE))
    assert compare(CODE_OBJECT, bundle).changed_targets == {"gfx1036"}


def test_a_change_is_not_put_down_to_the_wrapping(compare):
    changed = ONE.replace(struct.pack("<I", 1001), struct.pack("<I", 1002))
    result = compare(changed, make_bundle((f"{HIP}gfx1036", ONE)))
    assert (result.changed_kernels, result.details.module_changes) == ({"offset"}, ())


@pytest.mark.parametrize("case", ["hip-bare-vs-bundled", "cuda-bare-vs-fatbin"])
def test_wrapping_counts_as_compression(case):
    assert equiv.compare(*get_sides(case), expect_compressed="left").passed


@pytest.mark.parametrize("name", ["sm_80.cubin", "sm_120f.cubin", "sm_90a.ptx"])
@pytest.mark.parametrize(
    ("field", "bit", "passes"),
    [
        ("flags", 0, True),
        ("flags", 0x2, False),
        ("flags", 0x8, False),
        ("code_minor", 1, False),
        ("architecture", 1, False),
    ],
    ids=["unchanged", "debug", "opencl", "code version", "target"],
)
def test_a_fatbin_that_says_more_than_its_image(compare, name, field, bit, passes):
    fatbin = bytearray(read_golden(f"cuda-bare-vs-fatbin/left/{name.partition('.')[0]}.fatbin"))
    fatbin[ENTRY_HEADER.locate(field, HEADER.size).start] ^= bit
    assert compare(read_golden(f"cuda-bare-vs-fatbin/right/{name}"), fatbin).passed == passes


def test_a_fatbin_that_contradicts_the_compatibility_section(compare):
    fatbin = bytearray(read_golden("cuda-bare-vs-fatbin/left/sm_120f.fatbin"))
    (image,) = equiv.scan(get_sides("cuda-bare-vs-fatbin")[0] / "sm_120f.fatbin").images
    fatbin[fatbin.index(bytes.fromhex(dict(image.attributes)["options"])) + 3] ^= 1
    assert compare(read_golden("cuda-bare-vs-fatbin/right/sm_120f.cubin"), fatbin).verdict == "differing"


@pytest.mark.parametrize(("side", "verdict"), [("left", "differing"), ("right", "identical")])
def test_options_for_the_jit_compiler_count(compare, tmp_path, side, verdict):
    run_equiv("extract", get_sides("cuda-jit-options")[1], "-o", tmp_path / "images")
    (ptx,) = (tmp_path / "images").iterdir()
    assert compare(ptx.read_bytes(), read_golden(f"cuda-jit-options/{side}/axpy.fatbin")).verdict == verdict


@pytest.mark.parametrize("kind", ["hip", "hipv4"])
def test_an_id_with_one_dash_is_another_id(compare, kind):
    one_dash = make_bundle((f"{kind}-amdgcn-amd-amdhsa-gfx1036", ONE))
    assert compare(one_dash, one_dash, targets=["gfx1036"]).passed
    (change,) = compare(make_bundle((f"{HIP}gfx1036", ONE)), one_dash).details.module_changes
    assert (change.name, change.targets) == ("bundle id", ("gfx1036",))


@pytest.mark.parametrize(
    ("first", "second", "verdict"),
    [
        ("gfx90a", "gfx90a:xnack-", "differing"),
        ("gfx90a:sramecc+", "gfx90a:xnack-", "differing"),
        ("gfx90a:sramecc+:xnack-", "gfx90a:xnack-", "differing"),
        ("gfx90a:xnack+", "gfx90a:xnack-", "identical"),
        ("gfx90a:sramecc+:xnack+", "gfx90a:sramecc+:xnack-", "identical"),
        ("gfx90a", "gfx942", "identical"),
        ("gfx11-generic", "gfx1100", "identical"),
    ],
)
def test_order_counts_where_one_gpu_fits_both(compare, first, second, verdict):
    entries = [(HIP + first, ONE), (HIP + second, OTHER)]
    assert compare(make_bundle(*entries), make_bundle(*reversed(entries))).verdict == verdict


def test_another_code_object_version_is_named(compare):
    abi_version = 8
    older = CODE_OBJECT[:abi_version] + b"\3" + CODE_OBJECT[abi_version + 1 :]
    (change,) = compare(older, CODE_OBJECT).details.module_changes
    assert (change.name, change.detail) == ("code object version", "5 -> 6")


@pytest.mark.parametrize(("order", "side"), [(1, "right"), (-1, "left")])
def test_a_stripped_side_is_named(compare, order, side):
    stripped = read_golden("samples/score-stripped.co")
    changes = compare(*[CODE_OBJECT, stripped][::order]).details.module_changes
    assert f"the {side} is stripped" in [change.detail for change in changes]


@pytest.mark.parametrize("lead", [b"", b"host data\0" * 8], ids=["file", "array"])
@pytest.mark.parametrize("kind", ["bundle", "cubin", "ptx"])
def test_the_image_of_a_container_with_a_damaged_header_is_not_bare(tmp_path, kind, lead):
    if kind == "bundle":
        sound, compared = make_bundle((f"{HIP}gfx942", CODE_OBJECT)), [*range(24), *range(48, 60)]
    else:
        name = "sm_80.fatbin" if kind == "cubin" else "sm_90a.fatbin"
        compressed = read_golden(f"cuda-bare-vs-fatbin/left/{name}")
        sound, compared = pack_fatbin(iter_entries(compressed)), range(8)
    passed = []
    for offset in compared:
        damaged = bytearray(sound)
        damaged[offset] ^= 0x80
        (folder := tmp_path / str(offset)).mkdir()
        if equiv.compare(*make_sides(folder, {"k": lead + sound}, {"k": lead + bytes(damaged)})):
            passed.append(offset)
    assert passed == []
