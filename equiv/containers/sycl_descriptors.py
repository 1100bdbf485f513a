"""The descriptors through which a SYCL runtime is handed each image, and what they point at.

    descriptor -> target, options, image, entries, property sets -> properties

Names follow sycl/source/detail/compiler.hpp of intel/llvm. Version 2 is checked on icpx 2025.3 with both
drivers, version 3 on dpnp 0.20 and oneMKL 2026.2.
"""

from collections.abc import Iterator
from typing import NamedTuple

from equiv.binary.addresses import AddressSpace
from equiv.binary.layout import Layout, Record
from equiv.binary.span import decode_name
from equiv.containers.accounting import Budget
from equiv.errors import ContentError, Unsupported
from equiv.model import Attributes

_PROPERTY_TYPES = {1: "uint32", 2: "bytes", 3: "string"}
_BYTE_ARRAY = 2
_BIT_COUNT_SIZE = 8


class Start(NamedTuple):
    """What every version begins with."""

    Version: int
    DeviceTargetSpec: int


class Descriptor(NamedTuple):
    Version: int
    Kind: int
    Format: int
    Padding: int
    DeviceTargetSpec: int
    CompileOptions: int
    LinkOptions: int
    ManifestStart: int
    ManifestEnd: int
    BinaryStart: int
    BinaryEnd: int
    EntriesBegin: int
    EntriesEnd: int
    PropertySetsBegin: int
    PropertySetsEnd: int


class OldEntry(NamedTuple):
    addr: int
    name: int
    size: int
    flags: int
    reserved: int


class NewEntry(NamedTuple):
    Reserved: int
    Version: int
    Flags: int
    SymbolName: int
    Size: int
    Data: int


class PropertySet(NamedTuple):
    Name: int
    PropertiesBegin: int
    PropertiesEnd: int


class Property(NamedTuple):
    Name: int
    ValAddr: int
    Type: int
    Padding: int
    ValSize: int
    """The value itself where there is no `ValAddr`."""


START = Layout(Start, "H 6x Q", "a SYCL descriptor")
DESCRIPTOR_V2 = Layout(Descriptor, "H B B I Q Q Q Q Q Q Q Q Q Q Q", "a SYCL descriptor")
# Version 3 has no manifest, so both of its bounds are empty.
DESCRIPTOR_V3 = Layout(Descriptor, "H B B I Q Q Q 0s 0s Q Q Q Q Q Q", "a SYCL descriptor")
OLD_ENTRY = Layout(OldEntry, "Q Q Q I I", "a SYCL entry")
NEW_ENTRY = Layout(NewEntry, "Q H 2x I 8x Q Q Q 8x", "a SYCL entry")
PROPERTY_SET = Layout(PropertySet, "Q Q Q", "a SYCL property set")
PROPERTY = Layout(Property, "Q Q I I Q", "a SYCL property")


def read_descriptor(space: AddressSpace, address: int, version: int) -> Descriptor:
    if layout := {2: DESCRIPTOR_V2, 3: DESCRIPTOR_V3}.get(version):
        return space.read_record(layout, address, "a SYCL descriptor")
    offset = space.slice(address, START.size, "a SYCL descriptor").start
    raise Unsupported(f"version {version} of the SYCL image descriptor is not read", offset)


class AttributeReader:
    """Everything but the format, which only says how the image is stored, and the addresses."""

    def __init__(self, space: AddressSpace, budget: Budget) -> None:
        self._space = space
        self._budget = budget
        self._texts = {0: ""}

    def read(self, descriptor: Descriptor) -> tuple[list[str], Attributes]:
        """The names of the entries, and the attributes. Those are hashed, so their spelling is frozen."""
        entries = list(self._iter_entries(descriptor.EntriesBegin, descriptor.EntriesEnd))
        names = [name for name, _ in entries]
        if any("\n" in name for name in names):
            raise ContentError("expected the name of a SYCL kernel, found a line break in it")
        attributes = [
            ("descriptor", f"version {descriptor.Version}, offload kind {descriptor.Kind}"),
            ("compile options", self.read_text(descriptor.CompileOptions)),
            ("link options", self.read_text(descriptor.LinkOptions)),
            ("entries", "\n".join(names)),
        ]
        attributes += [
            (f"entry {index} size, flags and data", f"({size}, {flags}, {data})")
            for index, (_, (size, flags, data)) in enumerate(entries)
            if size or flags or data
        ]
        if descriptor.ManifestEnd != descriptor.ManifestStart:
            size = descriptor.ManifestEnd - descriptor.ManifestStart
            attributes.append(("manifest", decode_name(self._read_bytes(descriptor.ManifestStart, size))))
        attributes += self._iter_properties(descriptor.PropertySetsBegin, descriptor.PropertySetsEnd)
        return names, tuple(attributes)

    def read_text(self, address: int) -> str:
        text = self._texts.get(address)
        if text is None:
            text = self._texts[address] = decode_name(self._space.read_string(address, "a SYCL string"))
        self._budget.spend(len(text))
        return text

    def _iter_entries(self, begin: int, end: int) -> Iterator[tuple[str, tuple[int, int, int]]]:
        fits_new = end > begin and (end - begin) % NEW_ENTRY.size == 0
        if fits_new and _is_new(self._space.read_record(NEW_ENTRY, begin, "SYCL entries")):
            for new in self._read_table(NEW_ENTRY, begin, end, "SYCL entries"):
                if not _is_new(new):
                    raise Unsupported(f"version {new.Version} of a SYCL entry is not read")
                yield self.read_text(new.SymbolName), (new.Size, new.Flags, new.Data)
        else:
            for old in self._read_table(OLD_ENTRY, begin, end, "SYCL entries"):
                yield self.read_text(old.name), (old.size, old.flags, old.reserved)

    def _iter_properties(self, begin: int, end: int) -> Iterator[tuple[str, str]]:
        summary = []
        for name_address, first, last in self._read_table(PROPERTY_SET, begin, end, "SYCL property sets"):
            set_name = self.read_text(name_address)
            properties = self._read_table(PROPERTY, first, last, "SYCL properties")
            self._budget.spend(len(set_name) * len(properties))
            summary.append(f"{set_name}: {len(properties)}")
            for record in properties:
                yield f"property {set_name}/{self.read_text(record.Name)}", self._describe_value(record)
        # An empty set can matter: a runtime asks whether a set is there before it asks what is in it.
        yield "property sets", "\n".join(summary)

    def _describe_value(self, record: Property) -> str:
        type_name = _PROPERTY_TYPES.get(record.Type) or f"type {record.Type}"
        if not record.ValAddr:
            return f"{type_name} {record.ValSize}"
        value = self._read_bytes(record.ValAddr, record.ValSize)
        if record.Type == _BYTE_ARRAY and len(value) >= _BIT_COUNT_SIZE:
            bits = int.from_bytes(value[:_BIT_COUNT_SIZE], "little")
            return f"{bits} bits: {_describe_bytes(value[_BIT_COUNT_SIZE:])}"
        return f"{type_name}: {_describe_bytes(value)}"

    def _read_table(self, layout: Layout[Record], begin: int, end: int, what: str) -> list[Record]:
        if begin == end:
            return []
        records = self._space.read_table(layout, begin, end, what)
        self._budget.spend(end - begin)
        return records

    def _read_bytes(self, address: int, size: int) -> bytes:
        data = self._space.read(address, size, "a SYCL value")
        self._budget.spend(size)
        return data


def _is_new(entry: NewEntry) -> bool:
    """An old entry's name can have an address that reads as version 1. It then has no `SymbolName`."""
    return not entry.Reserved and entry.Version == 1 and entry.SymbolName != 0


def _describe_bytes(value: bytes) -> str:
    return f'"{value.decode()}"' if value.isascii() and value.decode().isprintable() else value.hex()
