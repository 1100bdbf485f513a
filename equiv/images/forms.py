"""From an image's bytes and load attributes to its parts, and from those to their digests."""

import re
import struct
from array import array
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence, Set
from dataclasses import replace
from functools import lru_cache
from hashlib import sha256
from itertools import islice, repeat
from operator import itemgetter

from xxhash import xxh3_64_digest

from equiv.binary.span import decode_name, encode_name
from equiv.errors import LimitExceeded, Unsupported
from equiv.images import get_kind, recognise, sycl_names
from equiv.images.fingerprints import Fingerprints
from equiv.images.form_writer import CATEGORIES, Digests, FormWriter, Nested, Pieces, merge_figures
from equiv.images.launch_figures import digest_attributes
from equiv.images.opaque import read_whole
from equiv.images.path_map import list_paths, map_literal
from equiv.images.recent import Recent
from equiv.images.restated_attributes import is_restated
from equiv.images.signatures import HEAD_SIZE
from equiv.model import (
    DIGEST_COUNT,
    LAYOUT,
    MODULE,
    MOST_NESTING,
    NO_FIGURES,
    NO_PACKED_FIGURES,
    Attributes,
    Category,
    Clue,
    Form,
    FormVersion,
    Owner,
    PartKey,
    PathMap,
    Role,
    Table,
    name_device,
)

_Digest = Callable[[Pieces], bytes]
_Owned = dict[Owner, Digests]

_SHORT_SIZE = 8
_SHORT_DIGESTS = struct.Struct(f"{_SHORT_SIZE}s" * DIGEST_COUNT)
"""It cuts each digest short, and fills in zeros for one that is empty."""
_NO_DIGEST = bytes(_SHORT_SIZE)
_SETS_WITH_UIDS = ("property SYCL/device globals/", "property SYCL/specialization constants/")
_SOURCE_SUFFIX = re.compile(rb"\.(?:cu|hip|[ch]pp|cxx|(?:cc|[ch])\0)")
_LONGEST_PATH = 512
_MOST_PATHS = 1000
_PATH_CHARACTERS = bytes(range(0x20, 0x7F))


def take_apart(
    kind: str,
    data: bytes,
    attributes: Attributes = (),
    version: int | None = None,
    path_map: PathMap = (),
    is_whole: bool = True,
    exact_kernels: Set[str] | None = None,
) -> FormWriter:
    """In the newest form, unless `version` names another. Raises `ContentError` for a sealed image."""
    reader = get_kind(kind)
    if not reader.read:
        raise Unsupported(f"an image of the kind {kind} cannot be taken apart")
    form_version = reader.forms[version] if version else reader.newest_form
    writer = FormWriter(form_version, path_map, is_whole=is_whole, exact_kernels=exact_kernels)
    reader.read(data, writer)
    _read_nested(writer, writer.version, depth=1)
    _add_attributes(attributes, writer)
    for rule, generated_id, _ in writer.numbering.iter_ids():
        writer.remove(rule, generated_id)
    return writer


def get_quick_table(
    kind: str,
    data: bytes,
    attributes: Attributes = (),
    path_map: PathMap = (),
    exact_kernels: Set[str] | None = None,
    rough: Table | None = None,
) -> Table:
    """With xxh3 for its digests, which can prove that two images differ, but not that they are equal.

    Kernels that are not among `exact_kernels` may have stand-ins or be left out. `rough` saves time: it is
    what this gave for no exact kernels.
    """
    add_figures = get_kind(kind).add_figures
    if not (rough and add_figures):
        rough = _make_quick_table(take_apart(kind, data, attributes, None, path_map, False, exact_kernels))
    is_wanted = rough.has_stand_ins and (exact_kernels is None or exact_kernels)
    return add_figures(data, rough, exact_kernels) if add_figures and is_wanted else rough


def _make_quick_table(writer: FormWriter) -> Table:
    rows, module = writer.quick_rows, _digest_module(writer, _digest_quickly)
    owners = _collect_owners(rows.owners)
    if (
        len(owners) < len(rows.owners)
        or not owners.isdisjoint(writer.pieces)
        or _names_any(writer, rows.owners)
    ):
        owned = _digest_owners(writer, _digest_quickly, _spread(rows, writer))
        return _make_table(writer, module, owned, _digest_quickly)
    # Mostly no other part adds to the quick rows or refers to them, and then they stay as they are.
    rest = _make_table(writer, module, _digest_owners(writer, _digest_quickly, {}), _digest_quickly)
    columns = ("owners", "symbols", "figures", "digests")
    return replace(
        rest,
        **{name: getattr(rows, name) + getattr(rest, name) for name in columns},
        sizes=array("Q", rows.sizes) + array("Q", rest.sizes),
    )


@Recent
def _collect_owners(owners: tuple[Owner, ...]) -> frozenset[Owner]:
    return frozenset(owners)


def _names_any(writer: FormWriter, owners: Sequence[Owner]) -> bool:
    if not owners:
        return False
    named = {
        decode_name(name)
        for owner, parts in writer.parts_with_names.items()
        for category, position, pattern in parts
        for name in set(pattern.findall(writer.get_pieces(owner, category)[position]))
    }
    return bool(named) and not named.isdisjoint(map(writer.spell_reference, map(itemgetter(1), owners)))


def _spread(rows: Table, writer: FormWriter) -> _Owned:
    """Makes quick rows owners like any other, and returns their digests."""
    owned: _Owned = {}
    for owner, symbol, size, (code, data, metadata, _) in zip(
        rows.owners, rows.symbols, rows.sizes, _SHORT_DIGESTS.iter_unpack(rows.digests), strict=True
    ):
        digests = code, b"" if data == _NO_DIGEST else data, b"" if metadata == _NO_DIGEST else metadata
        writer.sizes[owner] = writer.sizes.get(owner, 0) + size
        if owned.setdefault(owner, digests) is digests:
            writer.symbols[owner] = symbol
        else:
            for pieces, digest in zip(writer.pieces[owner], digests, strict=True):
                pieces += (b"", digest) if digest else ()
    writer.figures = dict(zip(rows.symbols, rows.figures, strict=True)) | writer.figures
    return owned


def get_form(
    kind: str, data: bytes, attributes: Attributes = (), version: int | None = None, path_map: PathMap = ()
) -> Form:
    writer = take_apart(kind, data, attributes, version, path_map)
    module, owned = _digest_module(writer, _digest), _digest_owners(writer, _digest, {})
    stated = {(Category.METADATA, name) for name, _ in attributes}
    uses = Counter(writer.get_pieces(MODULE, Category.METADATA)[::2])
    bare_digest = ""
    # A part of the image that bears an attribute's name must not be left out with it.
    if is_restated(kind, attributes, data) and all(uses[encode_name(name)] == 1 for _, name in stated):
        bare_digest = _digest_whole({key: module[key] for key in module if key not in stated}, owned)
    return Form(
        writer.version.number,
        _digest_whole(module, owned),
        _make_table(writer, module, owned, _digest),
        {rule.name: _digest(pieces)[:_SHORT_SIZE].hex() for rule, pieces in sorted(writer.removed.items())},
        bare_digest,
        writer.alignments,
        writer.files_code_as_declarations,
    )


def _make_table(writer: FormWriter, module: dict[PartKey, bytes], owned: _Owned, digest: _Digest) -> Table:
    writer.clues[Clue.SOURCE_PATHS] += sorted(set(_iter_source_paths(writer)))
    if writer.version.lists_literal_paths:
        mapped = (map_literal(literal, writer.path_map) or literal for literal in writer.literals)
        writer.clues[Clue.SOURCE_PATHS] += list_paths(mapped)
    fingerprints = Fingerprints(writer, owned, digest)
    return replace(
        _make_rows(writer, owned, fingerprints.get_of_members()),
        module={key: _shorten(each) for key, each in module.items()},
        module_fingerprints={key: _shorten(each) for key, each in fingerprints.get_of_module().items()},
        clues={clue: _shorten(digest(pieces)) for clue, pieces in sorted(writer.clues.items()) if pieces},
        source_paths=tuple(map(decode_name, list_paths(writer.literals))),
        debug_size=writer.debug_size,
        calls=writer.calls,
        alignments=writer.variable_alignments,
        has_stand_ins=writer.has_stand_ins,
        devices={
            name_device(name): _make_rows(inner, _digest_owners(inner, digest, {}), {})
            for name, inner in reversed(writer.devices.items())
        },
    )


def _make_rows(writer: FormWriter, owned: _Owned, fingerprints: dict[Owner, bytes]) -> Table:
    symbols = tuple([writer.symbols.get(owner) or owner.name for owner in owned])
    digests = [
        _SHORT_DIGESTS.pack(code, data, metadata, fingerprint)
        for (code, data, metadata), fingerprint in zip(
            owned.values(), map(fingerprints.get, owned, repeat(b"")), strict=True
        )
    ]
    figures = map(writer.figures.get, symbols, repeat(NO_PACKED_FIGURES))
    if writer.is_whole and writer.traits:
        figures = map(_add_traits, figures, (tuple(writer.traits.get(owner, ())) for owner in owned))
    return Table(
        tuple(owned),
        symbols,
        tuple(figures),
        array("Q", map(writer.sizes.get, owned, repeat(0))),
        b"".join(digests),
    )


@lru_cache(maxsize=1 << 10)
def _add_traits(packed: bytes, traits: tuple[bytes, ...]) -> bytes:
    """Most variables have the same, and then share the result."""
    figures = array("q", packed)
    figures[NO_FIGURES._fields.index("traits")] = digest_attributes(traits)
    return figures.tobytes()


def _add_attributes(attributes: Attributes, writer: FormWriter) -> None:
    """As parts, so that they count wherever parts do. The names that containers give them are hashed."""
    for name, value in attributes:
        for prefix in _SETS_WITH_UIDS:
            if name.startswith(prefix):
                renamed = sycl_names.rename(encode_name(name.removeprefix(prefix)), writer.numbering)
                name = prefix + decode_name(renamed)
        writer.add(MODULE, Category.METADATA, name, encode_name(value))


def _digest_whole(module: dict[PartKey, bytes], owned: _Owned) -> str:
    whole = [encode_name(" ".join(key)) + digest for key, digest in module.items()]
    for owner, digests in owned.items():
        whole += (encode_name(" ".join(owner)), *digests)
    return _digest(whole).hex()


def _digest_module(writer: FormWriter, digest: _Digest) -> dict[PartKey, bytes]:
    contents: defaultdict[PartKey, Pieces] = defaultdict(list)
    for category, pieces in zip(CATEGORIES, writer.pieces.get(MODULE, ()), strict=False):
        for name, content in zip(pieces[::2], pieces[1::2], strict=True):
            contents[category, decode_name(name)].append(content)
    return {key: digest(pieces) for key, pieces in sorted(contents.items())}


def _digest_owners(writer: FormWriter, digest: _Digest, owned: _Owned) -> _Owned:
    """Adds to `owned`, which has the digests of quick rows."""
    for owner in sorted((writer.symbols.keys() - owned.keys()).union(writer.pieces) - {MODULE}):
        code, data, metadata = pieces = writer.pieces[owner]
        if owner in owned:
            for each, known in zip(pieces, owned[owner], strict=True):
                each += (b"", known) if each and known else ()
        ready = owned.get(owner, (b"", b"", b""))
        owned[owner] = (
            digest(code) if code else ready[0],
            digest(data) if data else ready[1],
            digest(metadata) if metadata else ready[2],
        )
    return owned


def _digest_quickly(pieces: Pieces) -> bytes:
    return xxh3_64_digest(b"".join(pieces))


def _digest(pieces: list[bytes]) -> bytes:
    """The lengths come first, so that no other pieces give the same stream."""
    lengths = _get_lengths_layout(len(pieces)).pack(len(pieces), *map(len, pieces))
    digest = sha256(lengths)
    for piece in pieces:
        digest.update(piece)
    return digest.digest()


@lru_cache(maxsize=256)
def _get_lengths_layout(count: int) -> struct.Struct:
    return struct.Struct(f"<{count + 1}Q")


def _shorten(digest: bytes) -> int:
    return int.from_bytes(digest[:_SHORT_SIZE])


def _read_nested(writer: FormWriter, outermost: FormVersion, depth: int) -> None:
    if writer.nested and depth > MOST_NESTING:
        raise LimitExceeded(f"images are nested more than {MOST_NESTING} deep")
    for nested in writer.nested:
        kind = recognise(nested.content[:HEAD_SIZE])
        versions = [each for each in kind.forms.values() if each <= outermost] if kind else []
        inner = FormWriter(max(versions, default=outermost), writer.path_map, writer.numbering)
        if kind and kind.read:
            kind.read(nested.content, inner)
            _read_nested(inner, outermost, depth + 1)
        else:
            read_whole(nested.content, inner)
        _merge(inner, nested, writer)


def _merge(inner: FormWriter, nested: Nested, writer: FormWriter) -> None:
    parts = inner.parts
    writer.add_layout(b"%d parts in %s" % (len(parts), encode_name(nested.name)))
    for owner, category, name, content in parts:
        is_layout = (owner, name) == (MODULE, LAYOUT)
        writer.add(owner, category, name if is_layout else f"{nested.name}: {name}", content)
        if category is Category.METADATA and owner != MODULE and owner not in inner.traits:
            writer.traits[owner].append(content)
    for owner, traits in inner.traits.items():
        writer.traits[owner] += traits
    if nested.is_device:
        writer.devices.setdefault(nested.name, inner)
    writer.symbols = inner.symbols | writer.symbols
    writer.sizes.update(inner.sizes)
    writer.debug_size += inner.debug_size
    merge_figures(writer.figures, inner.figures.items())
    for rule, pieces in inner.removed.items():
        writer.removed[rule] += pieces
    for clue, pieces in inner.clues.items():
        writer.clues[clue] += pieces
    writer.literals += inner.literals
    writer.declare_each(
        (rule, range(nested.offset + found.start, nested.offset + found.stop))
        for rule, found in inner.iter_declared()
    )


def _iter_source_paths(writer: FormWriter) -> Iterator[bytes]:
    """What `assert` and `__FILE__` leave in data, and what an opaque image records."""
    contents = set(map(bytes, writer.get_pieces(MODULE, Category.CODE)[1::2]))
    for owner, (_, data, _) in writer.pieces.items():
        if owner.role is not Role.KERNEL:
            contents.update(map(bytes, data[1::2]))
    for content in contents:
        for suffix in islice(_SOURCE_SUFFIX.finditer(content), _MOST_PATHS):
            before = content[max(suffix.start() - _LONGEST_PATH, 0) : suffix.start()]
            path = before[len(before.rstrip(_PATH_CHARACTERS)) :]
            if len(path) > 3 and (b"/" in path or b"\\" in path):
                yield path
