"""The notes of a code object: MessagePack metadata for the runtime, and the GNU build id.

A link with `-fgpu-rdc` writes one metadata note for each LTO partition. MessagePack encodes the length of
each string, so names are renamed after decoding and cannot be masked in the bytes.
"""

from collections.abc import Iterator
from contextlib import suppress
from typing import Any, cast

import msgpack

from equiv.binary import elf
from equiv.binary.occurrences import has_any
from equiv.binary.span import decode_name, encode_name
from equiv.errors import ContentError
from equiv.images import clang_names
from equiv.images.amdgpu import code_object_v2
from equiv.images.amdgpu.structure import CodeObject
from equiv.images.form_writer import FormWriter
from equiv.images.hashed_text import spell
from equiv.images.rules import BUILD_ID, Rule
from equiv.model import MODULE, Category, Role

NOTE_PART = "note"

METADATA_NOTE = (b"AMDGPU\0", 32)
_BUILD_ID_NOTE = (b"GNU\0", 3)
_KERNELS = "amdhsa.kernels"
_NAME_KEYS = (".name", ".symbol")


def add_parts(image: CodeObject, writer: FormWriter, sort_kernels: bool) -> None:
    for index, section in image.kept.items():
        if section.sh_type != elf.SHT_NOTE:
            continue
        for note in elf.iter_notes(image.contents[index]):
            start = section.sh_offset + note.description_offset
            heading = (image.labels[index], note.name, note.n_type, note.padding.strip(b"\0"))
            writer.add_layout(spell(heading).encode())
            if (note.name, note.n_type) == _BUILD_ID_NOTE:
                writer.remove(BUILD_ID, note.description)
                writer.declare(BUILD_ID, [range(start, start + len(note.description))])
            elif (note.name, note.n_type) == METADATA_NOTE:
                metadata = image.decoded_notes.pop(start, None) or decode(note.description)
                _add_metadata(note.description, metadata, writer, sort_kernels)
                writer.declare_each(_iter_declared(note.description, start))
            elif (
                writer.version.reads_code_object_v2
                and (note.name, note.n_type) == code_object_v2.METADATA_NOTE
            ):
                code_object_v2.add_metadata(note.description, writer)
            else:
                writer.add(MODULE, Category.METADATA, f"note {note.n_type}", note.description)


def get_target(image: elf.Elf) -> str | None:
    for section in image.iter_sections(elf.SHT_NOTE):
        for note in elf.iter_notes(image.read(section)):
            if (note.name, note.n_type) == METADATA_NOTE:
                triple_and_target = decode(note.description).get("amdhsa.target")
                if isinstance(triple_and_target, str):
                    return triple_and_target.split("-", 4)[-1]
    return None


def _add_metadata(
    description: bytes, metadata: dict[Any, Any], writer: FormWriter, sort_kernels: bool
) -> None:
    encoded = _encode(metadata)
    if encoded != description:
        # Decoding lost something, such as a repeated key.
        writer.add_layout(description)
    has_ids = has_any(encoded, *clang_names.HINTS)
    for kernel in get_kernels(metadata):
        spelt = encode_name(kernel[".name"])
        for key in _NAME_KEYS if has_ids else ():
            kernel[key] = decode_name(clang_names.rename(encode_name(kernel[key]), writer.numbering))
        owner = writer.get_owner(Role.KERNEL, encode_name(kernel[".name"]), spelt)
        writer.add(owner, Category.METADATA, NOTE_PART, _encode(kernel))
        writer.traits[owner].append(_encode(_drop_names(kernel)))
    if sort_kernels:
        get_kernels(metadata).sort(key=lambda kernel: kernel[".name"])
    writer.add_layout(_encode(metadata) if has_ids or sort_kernels else encoded)
    metadata.pop(_KERNELS, None)
    writer.add(MODULE, Category.METADATA, NOTE_PART, _encode(metadata))


def _drop_names(entry: dict[Any, Any]) -> dict[Any, Any]:
    """From the entry of a kernel, and from those of its arguments."""
    kept = {key: value for key, value in entry.items() if key not in (*_NAME_KEYS, ".type_name")}
    if isinstance(arguments := kept.get(".args"), list):
        kept[".args"] = [
            _drop_names(it) if isinstance(it, dict) and (".name" in it or ".type_name" in it) else it
            for it in arguments
        ]
    return kept


def list_note(content: bytes) -> list[str]:
    return list(_iter_lines("", decode(content)))


def _iter_lines(path: str, value: object) -> Iterator[str]:
    if isinstance(value, dict):
        for key, item in value.items():
            yield from _iter_lines(f"{path}{key}", item)
    elif isinstance(value, list) and any(isinstance(item, dict) for item in value):
        for index, item in enumerate(value):
            yield from _iter_lines(f"{path}[{index}]", item)
    else:
        yield f"{path}: {value}"


def _iter_declared(description: bytes, start: int) -> Iterator[tuple[Rule, range]]:
    for kernel in get_kernels(decode(description)):
        for key in _NAME_KEYS:
            name, pair = encode_name(kernel[key]), _encode(key) + _encode(kernel[key])
            yield from clang_names.iter_id_ranges(
                name, start + description.find(pair) + len(pair) - len(name)
            )


def decode(description: bytes) -> dict[Any, Any]:
    try:
        metadata = msgpack.unpackb(description, unicode_errors="surrogateescape")
    except (ValueError, TypeError, OverflowError) as error:
        raise ContentError("expected MessagePack in the metadata note") from error
    if not isinstance(metadata, dict):
        raise ContentError("expected a map in the metadata note")
    return metadata


def _encode(value: object) -> bytes:
    # Naming a way to handle stray bytes makes the library copy each string, which takes twice as long.
    with suppress(ValueError, TypeError, OverflowError):
        return cast("bytes", msgpack.packb(value))
    try:
        encoded: bytes = msgpack.packb(value, unicode_errors="surrogateescape")
    except (ValueError, TypeError, OverflowError) as error:
        raise ContentError("expected plain values in the metadata note") from error
    return encoded


def get_kernels(metadata: dict[Any, Any]) -> list[dict[Any, Any]]:
    kernels = metadata.get(_KERNELS, [])
    if not isinstance(kernels, list) or not all(
        isinstance(kernel, dict) and all(isinstance(kernel.get(key), str) for key in _NAME_KEYS)
        for kernel in kernels
    ):
        raise ContentError("expected a list of named kernels in the metadata note")
    return kernels
