"""The figures of kernels, and the debug information of images. The live suite asks the vendors' tools."""

import pytest

from equiv import api
from equiv.binary import elf
from equiv.binary.span import Span
from equiv.images import get_kind
from equiv.images.cubin import info
from equiv.images.forms import get_code_form, get_form, get_undigested_form
from equiv.model import Figures, Member, get_comparable_figures, get_figures
from tests.support import GOLDEN, get_sides, read_golden
from tests.support.golden_images import list_images


def extract(path, folder):
    build, names = api.extract(path, folder, jobs=1)
    return [
        (image.kind, (folder / name).read_bytes()) for image, name in zip(build.images, names, strict=True)
    ]


def make_member(resources):
    return Member("k", "", "", "", 0, tuple(resources.items()))


def get_ptx_figures(directives):
    text = b".version 8.0\n.target sm_90\n.entry k(.param .u32 k_param_0)\n%s\n{\nret;\n}\n" % directives
    (member,) = get_form("ptx", text).members.values()
    return dict(member.resources)


@pytest.mark.parametrize(
    ("directives", "figures"),
    [
        (b"", {}),
        (b".maxntid 128, 1, 1 .minnctapersm 4", {"launch bound": 128}),
        (b".reqntid 32,4 .maxnreg 40", {"launch bound": 128, "register cap": 40}),
        (b".explicitcluster .reqnctapercluster 2, 1, 4", {"cluster": 8, "cluster z": 4}),
        (b"// .maxntid 64", {}),
    ],
)
def test_ptx_has_the_figures_that_it_states(directives, figures):
    assert get_ptx_figures(directives) == figures


def test_ptx_has_no_registers_and_no_stack():
    assert get_figures(make_member(get_ptx_figures(b".maxntid 64")), True) == Figures(launch_bound=64)


def test_an_old_cubin_has_its_registers_only_in_the_section_header():
    data = bytearray(read_golden("samples/times-3-32-bit.cubin"))
    (expected,) = (dict(each.resources) for each in get_form("cubin", bytes(data)).members.values())
    image = elf.Elf(Span.of(bytes(data)))
    section = image.sections[image.section_names.index(b".nv.info")]
    (start,) = (
        start for name, start, _ in info.iter_records(image.read(section)) if name == info.EIATTR_REGCOUNT
    )
    record = section.sh_offset + start - info.RECORD_HEADER.size
    data[info.RECORD_HEADER.locate("attribute", record).start] = info.EIATTR_MAX_STACK_SIZE
    (member,) = get_form("cubin", bytes(data)).members.values()
    assert dict(member.resources)["registers"] == expected["registers"] > 0


def test_what_format_1_lacks_is_not_guessed():
    old_cubin = make_member({"stack": 16, "shared": 64, "code": 128})
    assert get_figures(old_cubin, False) == Figures(
        stack=16, local=0, dynamic_stack=False, shared=64, code=128
    )
    amd = get_figures(make_member({"vgprs": 4, "arguments": 8}), False)
    assert (amd.parameters, amd.launch_bound, amd.wave_size, amd.wgp_mode) == (8, None, None, None)


def test_what_format_1_lacks_has_not_changed():
    new = {"stack": 8, "registers": 20, "code": 64, "launch bound": 128, "barriers": 1, "wgp mode": 1}
    assert get_comparable_figures({"stack": 0}, new, False) == ({"stack": 0}, {"stack": 8})
    assert get_comparable_figures({"registers": 10}, new, False)[1] == {"registers": 20, "stack": 8}


def test_a_person_is_told_of_shapes_and_not_of_inputs():
    old, new = {"cluster": 2, "reserved shared": 1024}, {"cluster": 2, "cluster y": 2, "exported": 1}
    assert get_comparable_figures(old, new, True) == (
        {"cluster": 2, "cluster y": 1},
        {"cluster": 2, "cluster y": 2},
    )


@pytest.mark.parametrize(
    ("case", "kind", "least_share"),
    [
        ("cuda-debug-rdc", "cubin", 0.2),
        ("cuda-debug-rdc", "ptx", 0.2),
        ("hip-debug-build-id", "amdgpu", 0.1),
        ("hip-rdc-debug", "bitcode", 0.01),
        ("hip-text-debug", "assembly", 0.1),
        ("sycl-debug-small", "spirv", 0.1),
    ],
)
def test_debug_information_is_counted_apart_from_kernels(tmp_path, case, kind, least_share):
    images = [data for found, data in extract(get_sides(case)[0], tmp_path) if found == kind]
    data = max(images, key=len)
    form = get_form(kind, data)
    assert (
        least_share * len(data)
        < form.debug_size
        <= len(data) - sum(each.size for each in form.members.values())
    )


def test_a_code_object_without_debug_information_or_dynamic_lds(tmp_path):
    (_, data), *_ = extract(GOLDEN / "hip-hsaco-on-off/left", tmp_path)
    assert get_form("amdgpu", data).debug_size == 0
    assert get_kind("amdgpu").get_outline(data).has_dynamic_lds_argument is False


def test_a_code_object_tells_that_it_takes_the_size_of_dynamic_lds():
    data = read_golden("samples/dynamic-lds.hsaco")
    assert get_kind("amdgpu").get_outline(data).has_dynamic_lds_argument is True


@pytest.mark.parametrize(
    ("get_partial_form", "left_out"),
    [
        (get_undigested_form, ("code", "data", "metadata", "fingerprint")),
        (get_code_form, ("metadata", "fingerprint")),
    ],
)
def test_a_partial_form_lacks_only_digests(get_partial_form, left_out):
    def drop_digests(members):
        return {owner: member._replace(**dict.fromkeys(left_out, "")) for owner, member in members.items()}

    for _, kind, data in list_images("cubin", "ptx", "amdgpu", "intel-archive"):
        whole, partial = get_form(kind, data), get_partial_form(kind, data)
        assert partial.members == drop_digests(whole.members)
        assert partial.devices == {name: drop_digests(each) for name, each in whole.devices.items()}
        assert (partial.debug_size, partial.digest) == (whole.debug_size, "")
