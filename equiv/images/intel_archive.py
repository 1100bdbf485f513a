"""The `ar` archive that ocloc writes for several devices, which a runtime loads as one image.

Its members are one zebin or patch-token binary for each device (`64.12.0.0`), `generic_ir`, and `pad_<n>`,
spaces that align the next member. Checked on ocloc 22.43.

Intel's runtime chooses a member by how its name starts: pointer size, architecture, release and revision,
and failing that without the revision.
"""

import re
from dataclasses import replace
from itertools import groupby

from equiv.binary import ar
from equiv.binary.span import Span, encode_name
from equiv.images import recognise, zebin
from equiv.images.form_writer import FormWriter, KindReader, Nested, merge_figures
from equiv.images.rules import DEVICE_ORDER, FILE_LAYOUT
from equiv.images.signatures import HEAD_SIZE
from equiv.model import (
    INTEL_MACHINE_CODE,
    MODULE,
    Category,
    Kind,
    Outline,
    Role,
    Table,
    is_device,
    name_device,
)

_FILLER_NAME = re.compile(r"pad_\d+")
_RELEASE = re.compile(r"(?:32|64)\.\d{1,4}\.\d{1,4}")
_NAMING_KINDS = (zebin.KIND, zebin.PATCH_TOKEN, zebin.INTEL_IR)


def read(data: bytes, writer: FormWriter) -> None:
    position = len(ar.MAGIC)
    layout = [data[:position]]
    binaries: dict[int, Nested] = {}
    for member in ar.iter_members(Span.of(data)):
        start, content = member.span.start, member.span.read_all()
        # The symbol index and the name table, which `iter_members` passes over.
        if position < member.header_offset:
            layout.append(data[position : member.header_offset])
        end = start + len(content)
        position = end + end % 2
        if _FILLER_NAME.fullmatch(member.name) and not content.strip(b" "):
            writer.remove(FILE_LAYOUT, data[member.header_offset : end])
            writer.declare(FILE_LAYOUT, [range(member.header_offset, start)])
        else:
            size_field = ar.MEMBER_HEADER.locate("ar_size", member.header_offset)
            binaries[len(layout)] = Nested(
                member.name, start, content, is_device=writer.version.reads_devices_apart
            )
            layout.append(data[member.header_offset : size_field.start] + encode_name(member.name))
        writer.declare(
            FILE_LAYOUT, [ar.MEMBER_HEADER.locate("ar_size", member.header_offset), range(end, position)]
        )
    layout.append(data[position:])
    order = _sort_devices(binaries, writer) if writer.version.reads_devices_apart else list(binaries)
    moved = dict(zip(binaries, order, strict=True))
    for place in range(len(layout)):
        writer.add_layout(layout[moved.get(place, place)])
    writer.nested += (binaries[place] for place in order)


def _sort_devices(binaries: dict[int, Nested], writer: FormWriter) -> list[int]:
    """Members among which one device might have to choose keep their order.

    Those are the revisions of one release, releases of which one spells the start of another (`12.1` and
    `12.10`), and all members with another kind of name.
    """
    names = {place: _RELEASE.match(binary.name) for place, binary in binaries.items()}
    releases = {place: name[0] if name else "" for place, name in names.items()}
    known = set(releases.values()) - {""}

    def get_group(place: int) -> str:
        release = releases[place]
        return next((release[:size] for size in range(len(release)) if release[:size] in known), release)

    for binary in binaries.values():
        writer.remove(DEVICE_ORDER, encode_name(binary.name))
    order = sorted(binaries, key=get_group)
    for _, places in groupby(order, key=get_group):
        if len(rivals := [binaries[place].name for place in places]) > 1:
            writer.add(
                MODULE, Category.METADATA, "the order of one device's binaries", encode_name(" ".join(rivals))
            )
    return order


def get_outline(data: bytes) -> Outline:
    kernels: dict[str, None] = {}
    devices, has_spirv = [], False
    for member in ar.iter_members(Span.of(data)):
        kind = recognise(member.span.peek(0, HEAD_SIZE))
        if kind and kind in _NAMING_KINDS:
            outline = kind.get_outline(member.span.read_all())
            kernels |= dict.fromkeys(outline.kernels)
            if kind is zebin.INTEL_IR:
                has_spirv |= outline.has_spirv
            else:
                devices.append((name_device(member.name), member.span.size))
    are_known = all(is_device(name) for name, _ in devices)
    return Outline(tuple(kernels), devices=tuple(devices) if are_known else (), has_spirv=has_spirv)


def get_table(data: bytes) -> Table:
    """Of two binaries for one device, the first stands for it."""
    devices: dict[str, Table] = {}
    figures: dict[str, bytes] = {}
    roles: dict[str, Role] = {}
    for member in ar.iter_members(Span.of(data)):
        if (kind := recognise(member.span.peek(0, HEAD_SIZE))) is None:
            continue
        if kind is zebin.KIND:
            table = zebin.get_table(member.span.read_all())
        else:
            symbols = kind.get_outline(member.span.read_all()).kernels if kind in _NAMING_KINDS else ()
            table = Table.of_names([Role.KERNEL] * len(symbols), symbols)
        devices.setdefault(name_device(member.name), table)
        merge_figures(figures, zip(table.symbols, table.figures, strict=True))
        roles |= {symbol: owner.role for symbol, owner in zip(table.symbols, table.owners, strict=True)}
    whole = Table.of_names(roles.values(), list(figures), figures.values())
    return replace(whole, devices=devices)


KIND = KindReader(
    Kind.INTEL_ARCHIVE,
    read,
    get_outline=get_outline,
    get_target=lambda data: INTEL_MACHINE_CODE,
    get_table=get_table,
)
