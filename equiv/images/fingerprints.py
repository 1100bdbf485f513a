"""Digests of code and data that stay when a kernel, or what it refers to, is renamed.

Relocations and PTX spell out names, so the digests in a `Member` move with them. A fingerprint covers the
same bytes, with each name replaced by what it stands for. It serves tracking, and never a verdict.

A function or variable is known by its *shape*: its own code and data, with the names in them numbered. If the
image has two of one shape, they are also known by the ends of their names, which leaves out a shared
namespace. So turning from one to the other is always a change. A name that the image does not define stays.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Mapping
from functools import cached_property
from itertools import takewhile
from operator import eq

from equiv.binary.span import encode_name
from equiv.images.form_writer import FormWriter
from equiv.model import MODULE, Category, Owner

_LENGTH = re.compile(rb"(?=([1-9]\d?)\D)")
_LONGEST_IDENTIFIER = 101


class Fingerprints:
    """Only for code or data that holds a name to replace."""

    def __init__(
        self, writer: FormWriter, owned: Mapping[Owner, list[bytes]], digest: Callable[[list[bytes]], bytes]
    ) -> None:
        """`owned` has each member's digests of code, data and metadata."""
        self._writer = writer
        self._digest = digest
        self._owned = owned
        self._shapes = {owner: code + data for owner, (code, data, _) in owned.items()}
        self._names: dict[Owner, list[bytes]] = {}
        for owner, positions in self._find_member_parts().items():
            shape, names = self._number_names(owner, positions)
            if names:
                self._shapes[owner], self._names[owner] = shape, names

    def get_of_members(self) -> dict[Owner, bytes]:
        return {
            owner: self._complete(owner, self._shapes[owner], names) for owner, names in self._names.items()
        }

    def get_of_module(self) -> dict[tuple[Category, str], bytes]:
        """Such as the table from which a cubin's kernels read the addresses of variables."""
        parts = defaultdict(list)
        for position in self._writer.names_in_parts:
            owner, category, name, _ = self._writer.parts[position]
            if owner == MODULE:
                parts[category, name].append(position)
        numbered = {key: self._number_names(MODULE, positions) for key, positions in sorted(parts.items())}
        return {
            key: self._complete(MODULE, shape, names) for key, (shape, names) in numbered.items() if names
        }

    @cached_property
    def _defined(self) -> dict[bytes, Owner]:
        return {encode_name(owner.name): owner for owner in self._owned}

    @cached_property
    def _shape_counts(self) -> Counter[bytes]:
        return Counter(self._shapes.values())

    @cached_property
    def _endings(self) -> dict[bytes, bytes]:
        """For each name, as much of its end as tells it from the others of its shape."""
        namesakes = defaultdict(list)
        for name, owner in self._defined.items():
            namesakes[self._shapes[owner], _get_identifier(name)].append(name)
        endings: dict[bytes, bytes] = {}
        for (_, identifier), names in namesakes.items():
            # What the first and the last name share, all do.
            start = sum(takewhile(bool, map(eq, min(names), max(names))))
            endings |= {name: b"%s %s" % (identifier, name[start:]) for name in names}
        return endings

    def _find_member_parts(self) -> dict[Owner, list[int]]:
        """Where the code and data are among the parts, for each member that has a part with names."""
        parts = self._writer.parts
        naming = (parts[position] for position in self._writer.names_in_parts)
        owners = {part.owner for part in naming if part.category is not Category.METADATA} - {MODULE}
        positions = defaultdict(list)
        for position, (owner, category, _, _) in enumerate(parts if owners else ()):
            if category is not Category.METADATA and owner in owners:
                positions[owner].append(position)
        return positions

    def _number_names(self, owner: Owner, positions: Iterable[int]) -> tuple[bytes, list[bytes]]:
        """The shape, and the names that its numbers stand for."""
        own_name = encode_name(owner.name)
        local_names = self._writer.local_names.get(owner, ())
        numbers: dict[bytes, int] = {}

        def number(found: re.Match[bytes]) -> bytes:
            name = found[0]
            if name in self._defined or name in local_names or _strip_own_name(name, own_name) is not None:
                # Text with names in it holds no NUL of its own.
                return b"\0%d\0" % numbers.setdefault(name, len(numbers))
            return name

        pieces: list[bytes] = []
        for position in positions:
            _, category, name, content = self._writer.parts[position]
            pattern = self._writer.names_in_parts.get(position)
            pieces += (
                encode_name(f"{category} {name}"),
                pattern.sub(number, content) if pattern else content,
            )
        return (self._digest(pieces) if numbers else b""), list(numbers)

    def _complete(self, user: Owner, shape: bytes, names: list[bytes]) -> bytes:
        return self._digest([shape, *(piece for name in names for piece in self._describe(name, user))])

    def _describe(self, name: bytes, user: Owner) -> tuple[bytes, bytes, bytes]:
        own = _strip_own_name(name, encode_name(user.name))
        if name not in self._defined:
            return b"local", b"", own or b""
        shape = self._shapes[self._defined[name]]
        if own is not None:
            return b"own", shape, own
        if self._shape_counts[shape] == 1:
            return b"shape", shape, b""
        return b"ending", shape, self._endings[name]


def _get_identifier(name: bytes) -> bytes:
    """Of a mangled variable, the last part: `4taps` of `_ZN2v14tapsE`. Any other name stays whole."""
    tail = name.removesuffix(b"E")[-_LONGEST_IDENTIFIER:]
    for length in _LENGTH.finditer(tail) if name.startswith(b"_Z") else ():
        if length.end(1) + int(length[1]) == len(tail):
            return tail[length.start() :]
    return name


def _strip_own_name(name: bytes, own_name: bytes) -> bytes | None:
    """The rest of a name that a compiler derives from its function's: of a static variable, a table of
    constants or a private copy of a callee. None for any other name."""
    if name == own_name:
        return b""
    encoding = own_name[2:] if own_name.startswith(b"_Z") else b"%d%s" % (len(own_name), own_name)
    if not own_name or (encoding not in name and own_name not in name):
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
