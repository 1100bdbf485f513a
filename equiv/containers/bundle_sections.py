"""An object-file bundle: a section for each target, named by the bundle magic and an entry id.

Clang writes it for `-fgpu-rdc -c`, and icpx for `-fsycl -c`. Checked on clang 19 and 22 and icpx 2025.3.
The sections of a linked SYCL program have nearly the same names, with no triple, and are not these.
"""

from collections.abc import Iterator

from equiv.binary import bitstream, elf
from equiv.binary.host import HostFile
from equiv.binary.span import Span
from equiv.containers.accounting import Budget, check_entry_count
from equiv.containers.bare import is_device_elf
from equiv.containers.bundle_id import MAGIC, parse_id
from equiv.containers.format import Child, Entry, HostFormat, Opened
from equiv.model import Format

_PREFIX = MAGIC.decode()


def open_sections(host: HostFile) -> Iterator[Opened]:
    entries: list[Entry] = []
    children: list[Child] = []
    contents = []
    budget = Budget(host.span, "bundle sections")
    for section in host.sections:
        bundle_id = parse_id(section.name.removeprefix(_PREFIX)) if section.name.startswith(_PREFIX) else None
        if bundle_id is None or bundle_id.is_host or not section.size:
            continue
        contents.append(host.span.slice(section.offset, section.size, f"section {section.name}"))
        budget.spend(section.size)
        for piece in _iter_pieces(contents[-1]):
            check_entry_count(len(entries) + len(children), host.span)
            if _is_host_object(piece):
                # Ahead-of-time SYCL without rdc nests a whole host object that wraps the images.
                children.append(Child(piece))
            else:
                entries.append(Entry(piece, target=bundle_id.target, attributes=bundle_id.attributes))
    if contents:
        yield Opened(Format.OBJECT_BUNDLE, contents[0], entries, children)


def _is_host_object(span: Span) -> bool:
    header = elf.peek_header(span.peek(0, elf.HEADER.size))
    return header is not None and not is_device_elf(header)


def _iter_pieces(section: Span) -> Iterator[Span]:
    """`ld -r` joins the sections of its inputs, so one can hold several files."""
    offset = 0
    while offset < section.size:
        rest = section.slice(offset)
        if rest.peek(0, len(bitstream.MAGIC)) == bitstream.MAGIC:
            rest = rest.slice(0, bitstream.measure_module(rest), "bitcode")
        elif _is_host_object(rest):
            rest = rest.slice(0, elf.Elf(rest).extent, "a nested object")
        yield rest
        offset = section.skip_zeros(offset + rest.size)


FORMAT = HostFormat((MAGIC,), open_sections)
