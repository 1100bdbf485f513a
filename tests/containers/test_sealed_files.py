import pytest

import equiv
from scripts.samples.containers import HCF
from scripts.samples.hosts import LTCG_HEADER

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
