"""Digests of code and data that stay when a kernel, or what it refers to, is renamed.

Relocations and PTX spell out names, so the digests in a `Member` move with them. A fingerprint covers the
same bytes, with each name replaced by what it stands for. It serves tracking, and never a verdict.

A function or variable is known by its *shape*: its own code and data, with the names in them numbered. If the
image has two of one shape, their names stay, so that turning from one to the other is always a change. So do
the names that the image does not define.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Mapping

from equiv.binary.span import encode_name
from equiv.images.form_writer import FormWriter
from equiv.model import MODULE, Category, Owner

_Digest = Callable[[list[bytes]], bytes]


def get_fingerprints(
    writer: FormWriter, owned: Mapping[Owner, list[bytes]], digest: _Digest
) -> dict[Owner, bytes]:
    """Only for those whose code or data holds a name to replace. `owned` has the digests of each category."""
    if not (positions_by_owner := _get_positions(writer)):
        return {}
    defined = {encode_name(owner.name): owner for owner in owned}
    shapes = {owner: code + data for owner, (code, data, _) in owned.items()}
    references: dict[Owner, dict[bytes, int]] = {}
    for owner, positions in positions_by_owner.items():
        pieces, numbers = _number_names(owner, positions, writer, defined)
        if numbers:
            shapes[owner], references[owner] = digest(pieces), numbers
    counts = Counter(shapes.values())

    def describe(name: bytes, user: Owner) -> list[bytes]:
        own = _strip_own_name(name, encode_name(user.name))
        if name not in defined:
            return [b"local", b"", own or b""]
        shape = shapes[defined[name]]
        if own is not None:
            return [b"own", shape, own]
        return [b"shape", shape, b""] if counts[shape] == 1 else [b"name", b"", name]

    return {
        owner: digest([shapes[owner], *(piece for name in names for piece in describe(name, owner))])
        for owner, names in references.items()
    }


def _get_positions(writer: FormWriter) -> dict[Owner, list[int]]:
    """Where the code and data are among the parts, for each owner of a part with names."""
    naming = (writer.parts[position] for position in writer.names_in_parts)
    owners = {part.owner for part in naming if part.category is not Category.METADATA} - {MODULE}
    positions = defaultdict(list)
    for position, (owner, category, _, _) in enumerate(writer.parts if owners else ()):
        if category is not Category.METADATA and owner in owners:
            positions[owner].append(position)
    return positions


def _number_names(
    owner: Owner, positions: list[int], writer: FormWriter, defined: Mapping[bytes, Owner]
) -> tuple[list[bytes], dict[bytes, int]]:
    own_name = encode_name(owner.name)
    local_names = writer.local_names.get(owner, ())
    numbers: dict[bytes, int] = {}

    def number(found: re.Match[bytes]) -> bytes:
        name = found[0]
        if name in defined or name in local_names or _strip_own_name(name, own_name) is not None:
            # Text with names in it holds no NUL of its own.
            return b"\0%d\0" % numbers.setdefault(name, len(numbers))
        return name

    pieces: list[bytes] = []
    for position in positions:
        _, category, name, content = writer.parts[position]
        pattern = writer.names_in_parts.get(position)
        pieces += (encode_name(f"{category} {name}"), pattern.sub(number, content) if pattern else content)
    return pieces, numbers


def _strip_own_name(name: bytes, own_name: bytes) -> bytes | None:
    """The rest of a name that a compiler derives from its function's: of a static variable, a table of
    constants or a private copy of a callee. None for any other name."""
    if name == own_name:
        return b""
    encoding = own_name[2:] if own_name.startswith(b"_Z") else b"%d%s" % (len(own_name), own_name)
    if encoding not in name and own_name not in name:
        return None
    for form, spelling in (
        (b"_ZZ%sE", encoding),
        (b"$___ZZ%sE", encoding),
        (b"%s.", own_name),
        (b"$%s$", own_name),
        (b"__const.%s.", own_name),
        (b"__const_$_%s_$_", own_name),
    ):
        if name.startswith(prefix := form % spelling):
            return form + name[len(prefix) :]
    return None
