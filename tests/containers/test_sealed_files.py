import struct
from uuid import UUID

import pytest

import equiv

HCF = (
    b"object-id=17\n{.images\n{.__binary\nstart=0\nsize=6\n}.__binary\n}.images\n"
    b"__acpp_hcf_binary_appendixBC\xc0\xde\1\2"
)
LTCG_CLASS = UUID("0cb3fe38-d9a5-4dab-ac9b-d6b6222653c2").bytes_le
LTCG_HEADER = struct.pack("<HHHHI16sI", 0, 0xFFFF, 1, 0x8664, 0, LTCG_CLASS, 100)
each_sealed_file = pytest.mark.parametrize(
    ("data", "kind"),
    [
        (HCF, "hcf"),
        (b"host\0" + HCF + b"\0host", "hcf"),
        (HCF[:-6], "hcf"),
        (HCF.replace(b"acpp", b"hipsycl"), "hcf"),
        (LTCG_HEADER + b"\0__cudaRegisterFatBinary\0", "lto-object"),
    ],
    ids=["plain", "embedded", "truncated", "old marker", "cl /GL"],
)


def write(path, data):
    path.write_bytes(data)
    return path


@each_sealed_file
def test_only_equal_files_pass(tmp_path, data, kind):
    left = write(tmp_path / "left", data)
    assert [image.kind for image in equiv.scan(left).images] == [kind]
    assert equiv.compare(left, write(tmp_path / "same", data)).verdict == "identical"
    assert equiv.compare(left, write(tmp_path / "other", data + b"x")).verdict == "inconclusive"


@pytest.mark.parametrize(
    "data",
    [
        b"}.\0error\n__acpp_hcf_binary_appendix\0",
        LTCG_HEADER + b"\0main\0",
        b"\0\0__cudaRegisterFatBinary\0" * 9,
    ],
    ids=["the runtime's marker", "cl /GL with no device code", "a mention"],
)
def test_host_code_is_left_alone(tmp_path, data):
    build = equiv.scan(write(tmp_path / "file", data))
    assert (build.images, build.problems) == ((), ())
