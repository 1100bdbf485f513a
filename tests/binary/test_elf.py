"""The `struct` reader of device ELFs, held against pyelftools on every golden one."""

import io

import pytest
from elftools.elf import enums
from elftools.elf.elffile import ELFFile
from elftools.elf.relocation import RelocationTable
from elftools.elf.sections import NoteSection, SymbolTableSection

from equiv.binary import elf
from equiv.binary.span import Span
from tests.support.golden_images import list_images

NUMBERS = {
    name: number
    for table_name, table in vars(enums).items()
    if table_name.startswith(("ENUM_E", "ENUM_SH_TYPE", "ENUM_P_TYPE", "ENUM_ST_", "ENUM_D_TAG", "ENUM_NOTE"))
    for name, number in table.items()
}


def to_number(value):
    return NUMBERS[value] if isinstance(value, str) else value


def get_fields(record, names):
    return tuple(to_number(record[name]) for name in names)


@pytest.fixture(scope="module", params=["cubin", "amdgpu", "zebin", "intel-ir", "patch-token", "cpu-aot"])
def files(request):
    """Each image of one kind, as its place, our reading and theirs."""
    images = list_images(request.param)
    return [(place, elf.Elf(Span.of(data)), ELFFile(io.BytesIO(data))) for place, _, data in images]


@pytest.fixture(scope="module")
def sections(files):
    return [
        (place, ours, section, other)
        for place, ours, theirs in files
        for section, other in zip(ours.sections, theirs.iter_sections(), strict=True)
    ]


def test_headers_and_segments(files):
    names = [name for name in elf.Header._fields if name.startswith("e_")]
    for place, ours, theirs in files:
        assert get_fields(ours.header._asdict(), names) == get_fields(theirs.header, names), place
        identity = get_fields(theirs["e_ident"], ["EI_VERSION", "EI_OSABI", "EI_ABIVERSION"])
        assert (ours.header.ei_version, ours.header.ei_osabi, ours.header.ei_abiversion) == identity, place
        segments = [get_fields(segment, elf.Segment._fields) for segment in theirs.iter_segments()]
        assert ours.segments == segments, place


def test_sections(sections):
    for place, ours, section, other in sections:
        assert section == get_fields(other, elf.Section._fields), place
        assert ours.section_names[ours.sections.index(section)].decode() == other.name, place
        assert section in ours.iter_sections(section.sh_type), place
        # pyelftools does not know NVIDIA's types that have a size and no bytes.
        if section.sh_type not in ours.contentless:
            assert ours.read(section) == other.data(), place


def test_symbols(sections):
    for place, ours, section, other in sections:
        assert (section.sh_type in (elf.SHT_SYMTAB, elf.SHT_DYNSYM)) == isinstance(other, SymbolTableSection)
        if isinstance(other, SymbolTableSection):
            names = ["st_name", "st_shndx", "st_value", "st_size"]
            for symbol, name, theirs in zip(*ours.read_symbols(section), other.iter_symbols(), strict=True):
                assert get_fields(symbol._asdict(), names) == get_fields(theirs, names), place
                assert divmod(symbol.st_info, 16) == get_fields(theirs["st_info"], ["bind", "type"]), place
                assert symbol.st_other & 7 == to_number(theirs["st_other"]["visibility"]), place
                assert name.decode() == theirs.name, place


def test_relocations(sections):
    for place, ours, section, other in sections:
        assert (section.sh_type in (elf.SHT_REL, elf.SHT_RELA)) == isinstance(other, RelocationTable)
        if isinstance(other, RelocationTable):
            layout, addend = (elf.RELA, ["r_addend"]) if other.is_RELA() else (elf.REL, [])
            names = ["r_offset", "r_info_type", "r_info_sym", *addend]
            expected = [get_fields(relocation, names) for relocation in other.iter_relocations()]
            assert layout.unpack_table(ours.read(section)) == expected, place


def test_notes_and_dynamic_entries(sections):
    for place, ours, section, other in sections:
        # ocloc leaves padding after its last note, and a zebin's notes are compared as bytes.
        if isinstance(other, NoteSection) and ours.header.e_machine != elf.EM_INTELGT:
            notes = elf.iter_notes(ours.read(section))
            assert [(note.name.rstrip(b"\0").decode(), note.n_type, note.description) for note in notes] == [
                (note.n_name, to_number(note.n_type), note.n_descdata) for note in other.iter_notes()
            ], place
        elif section.sh_type == elf.SHT_DYNAMIC:
            expected = [get_fields(tag, elf.Dynamic._fields) for tag in other.iter_tags()]
            assert elf.DYNAMIC.unpack_table(ours.read(section)) == expected, place
