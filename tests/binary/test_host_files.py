import struct
from uuid import UUID

import pytest

from equiv.binary import ar
from equiv.binary.coff import is_coff
from equiv.binary.host_coff import CoffHost
from equiv.binary.host_foreign_elf import ForeignElfHost
from equiv.binary.span import Span
from equiv.errors import ContentError
from tests.support import GOLDEN, read_golden

DLL = read_golden("pe-hip-dll/left/kern.dll")
OBJECT = read_golden("pe-hip-dll/left/fill.obj")
LONG_NAME = b"a_name_that_needs_the_string_table"


def make_big_object(section_name=b"/4"):
    """One section of 16 bytes, with a symbol at its second half."""
    class_id = UUID("d1baa1c7-baee-4ba9-af20-faf66aa4dcb8").bytes_le
    header = struct.pack("<HHHHI16s16xIII", 0, 0xFFFF, 2, 0x8664, 0, class_id, 1, 112, 1)
    section = struct.pack("<8s8xII12xI", section_name, 16, 96, 0x40000040)
    symbol = struct.pack("<IIIIHBB", 0, 4, 8, 1, 0, 2, 0)
    return header + section + bytes(16) + symbol + struct.pack("<I", len(LONG_NAME) + 5) + LONG_NAME + b"\0"


def make_exporting_dll(wide):
    """One section at the offset 0x200 and the address 0x1000, which exports its byte 0x80 as `table`."""
    base_and_rest = struct.pack("<24xQ76x" if wide else "<28xI60x", 0x400000) + struct.pack(
        "<III", 1, 0x1000, 40
    )
    optional = (b"\x0b\x02" if wide else b"\x0b\x01") + base_and_rest[2:]
    headers = struct.pack("<2s58xI4sHH12xHH", b"MZ", 64, b"PE", 0x8664, 1, len(optional), 0) + optional
    headers += struct.pack("<8sIIII12xI", b".rdata", 0x100, 0x1000, 0x200, 0x200, 0x40000040)
    exports = struct.pack("<20xIIIIIIIH6s", 1, 1, 0x1028, 0x102C, 0x1030, 0x1080, 0x1032, 0, b"table")
    return headers.ljust(0x200, b"\0") + exports.ljust(0x200, b"\0")


def find_section(host, name):
    return next(section for section in host.sections if section.name == name)


@pytest.mark.parametrize(
    "head",
    [
        b"",
        b"MZ",
        b"MZ is how this text starts" * 30,
        b"MZ" + bytes(600),
        b"\x64\x86" + bytes(600),
        b"L\1" * 300,
    ],
    ids=lambda head: repr(head[:6]),
)
def test_plain_data_is_not_coff(head):
    assert not is_coff(head)


def test_an_import_library_has_objects_and_records():
    library = Span.of(read_golden("pe-hip-dll/left/hip.lib"))
    assert [is_coff(member.span.peek(0, 512)) for member in ar.iter_members(library)] == [True] * 3 + [
        False
    ] * 6


@pytest.mark.parametrize(
    ("data", "name", "size"), [(DLL, ".hip_fat", 5437), (OBJECT, ".hip_fatbin", 1518)], ids=["dll", "obj"]
)
@pytest.mark.parametrize(("prefix", "suffix"), [(b"", b""), (b"odd", b"signature")])
def test_sections(data, name, size, prefix, suffix):
    assert is_coff(data[:512])
    host = CoffHost(Span.of(prefix + data + suffix).slice(len(prefix)))
    section = find_section(host, name)
    assert (section.size, section.loaded) == (size, True)
    assert host.span.read(section.offset, 4) == b"CCOB"


@pytest.mark.parametrize(
    "data",
    [DLL[:130], DLL[:600], DLL[:5000], OBJECT[:100], OBJECT[:2000], OBJECT[:-1], make_big_object()[:-1]],
    ids=len,
)
def test_truncated(data):
    assert is_coff(data[:512])
    with pytest.raises(ContentError):
        CoffHost(Span.of(data))


def test_a_lying_count_of_sections():
    data = bytearray(make_big_object())
    struct.pack_into("<I", data, 44, 0xFFFFFFFF)
    with pytest.raises(ContentError, match="section header"):
        CoffHost(Span.of(bytes(data)))


@pytest.mark.parametrize("section_name", [b"/4", b"//AAAAAE"])
def test_a_big_object(section_name):
    data = make_big_object(section_name)
    assert is_coff(data)
    host = CoffHost(Span.of(data))
    assert host.sections == [(LONG_NAME.decode(), 0, 96, 16, True)]
    assert list(host.iter_symbols_at([96, 104])) == [(104, 0, LONG_NAME.decode())]


def test_a_section_symbol_names_no_data():
    host = CoffHost(Span.of(OBJECT))
    offset = find_section(host, ".hipFatBinSegment").offset
    assert [symbol.name for symbol in host.iter_symbols_at([offset])] == ["__hip_fatbin_wrapper"]


@pytest.mark.parametrize("wide", [False, True])
def test_exports(wide):
    host = CoffHost(Span.of(make_exporting_dll(wide)))
    assert list(host.iter_symbols_at([0x270, 0x280])) == [(0x280, 0, "table")]


@pytest.mark.parametrize("side", ["left", "right"], ids=["32-bit", "big-endian"])
class TestForeignElf:
    def read(self, side):
        return (GOLDEN / "hip-foreign-hosts" / side / "embed.o").read_bytes()

    def test_sections_and_symbols(self, side):
        host = ForeignElfHost(Span.of(self.read(side)))
        section = find_section(host, ".rodata")
        assert (section.type, section.loaded) == (1, True)
        assert host.span.read(section.offset, 4) in (b"CCOB", b"__CL")
        assert list(host.iter_symbols_at([section.offset + 9])) == [(section.offset, section.size, "kernels")]

    @pytest.mark.parametrize("kept", [20, 200, -1])
    def test_truncated(self, side, kept):
        with pytest.raises(ContentError):
            ForeignElfHost(Span.of(self.read(side)[:kept]))
