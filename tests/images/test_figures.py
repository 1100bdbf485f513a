"""The figures of kernels, and the debug information of images. The live suite asks the vendors' tools."""

import pytest

from equiv import api
from equiv.binary import elf
from equiv.binary.span import Span
from equiv.changes.judge import list_changed_figures
from equiv.images import get_kind
from equiv.images.cubin import info
from equiv.images.cubin.address_bank import VARIABLE_BANKS, reads_bank
from equiv.images.forms import get_form
from equiv.model import Figures, Role, unpack_figures
from equiv.snapshot.old_rows import read_figures
from tests.support import GOLDEN, get_sides, read_golden

UNSET = Figures(
    local=0, shared=0, launch_bound=0, register_cap=0, cluster=0, cluster_y=1, cluster_z=1, cluster_bound=0
)
"""PTX has no registers and no stack."""


def extract(path, folder):
    build, names = api.extract(path, folder, jobs=1)
    return [
        (image.kind, (folder / name).read_bytes()) for image, name in zip(build.images, names, strict=True)
    ]


def read_old(resources, kind="cubin"):
    return unpack_figures(read_figures(tuple(resources.items()), kind, Role.KERNEL, has_launch_figures=False))


def get_ptx_figures(directives):
    text = b".version 8.0\n.target sm_90\n.entry k(.param .u32 k_param_0)\n%s\n{\nret;\n}\n" % directives
    (row,) = get_form("ptx", text).table.iter_rows()
    return row.figures


@pytest.mark.parametrize(
    ("directives", "figures"),
    [
        (b"", {}),
        (b".maxntid 128, 1, 1 .minnctapersm 4", {"launch_bound": 128}),
        (b".reqntid 32,4 .maxnreg 40", {"launch_bound": 128, "register_cap": 40}),
        (b".explicitcluster .reqnctapercluster 2, 1, 4", {"cluster": 8, "cluster_z": 4}),
        (b"// .maxntid 64", {}),
    ],
)
def test_ptx_has_the_figures_that_it_states(directives, figures):
    found = get_ptx_figures(directives)
    assert found._replace(launch_attributes=None, traits=None) == UNSET._replace(**figures)
    assert bool(found.launch_attributes) == bool(figures)


def test_an_old_cubin_has_its_registers_only_in_the_section_header():
    data = bytearray(read_golden("samples/times-3-32-bit.cubin"))
    (expected,) = get_form("cubin", bytes(data)).table.iter_rows()
    image = elf.Elf(Span.of(bytes(data)))
    section = image.sections[image.section_names.index(b".nv.info")]
    (start,) = (
        start for name, start, _ in info.iter_records(image.read(section)) if name == info.EIATTR_REGCOUNT
    )
    record = section.sh_offset + start - info.RECORD_HEADER.size
    data[info.RECORD_HEADER.locate("attribute", record).start] = info.EIATTR_MAX_STACK_SIZE
    (row,) = get_form("cubin", bytes(data)).table.iter_rows()
    assert row.figures.registers == expected.figures.registers > 0


def test_what_format_1_lacks_is_not_guessed():
    old_cubin = read_old({"stack": 16, "shared": 64, "code": 128})
    assert old_cubin == Figures(stack=16, local=0, dynamic_stack=0, shared=64, constant=0, code=128)
    amd = read_old({"vgprs": 4, "arguments": 8}, "amdgpu")
    assert (amd.parameters, amd.launch_bound, amd.wave_size, amd.wgp_mode) == (8, None, None, None)


def test_what_format_1_lacks_has_not_changed():
    new = Figures(stack=8, registers=20, code=64, launch_bound=128, barriers=1, wgp_mode=1)
    assert list_changed_figures(read_old({"stack": 0}), new) == ("stack",)
    assert list_changed_figures(read_old({"registers": 10}), new) == ("registers", "stack")


def test_a_person_is_told_of_shapes_and_not_of_inputs():
    old = Figures(cluster=2, cluster_y=1, reserved_shared=1024, exported=0)
    new = Figures(cluster=2, cluster_y=2, reserved_shared=0, exported=1)
    assert list_changed_figures(old, new) == ("cluster_y",)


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
    table = get_form(kind, data).table
    assert least_share * len(data) < table.debug_size <= len(data) - sum(table.sizes)


def test_a_code_object_without_debug_information_or_dynamic_lds(tmp_path):
    (_, data), *_ = extract(GOLDEN / "hip-hsaco-on-off/left", tmp_path)
    assert get_form("amdgpu", data).table.debug_size == 0
    assert get_kind("amdgpu").get_outline(data).has_dynamic_lds_argument is False


def test_a_code_object_tells_that_it_takes_the_size_of_dynamic_lds():
    data = read_golden("samples/dynamic-lds.hsaco")
    assert get_kind("amdgpu").get_outline(data).has_dynamic_lds_argument is True


@pytest.mark.parametrize(
    ("word", "reads"),
    [
        (0x00C0_0000_0002_7B82, True),
        (0x0100_0000_FF02_7B82, True),
        (0x0000_8400_FF02_7B82, False),
        (0x08C0_1F00_0002_7F89, False),
    ],
    ids=["LDC of a constant", "LDC of an address", "LDC of a parameter", "SHFL"],
)
def test_which_instructions_read_variables(word, reads):
    assert any(reads_bank(word.to_bytes(16, "little"), bank) for bank in VARIABLE_BANKS.values()) is reads
