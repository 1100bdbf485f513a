"""What an image reader writes to, and the record that describes an image kind."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Set
from typing import NamedTuple

from equiv.binary.span import decode_name, encode_name
from equiv.images.rules import Rule
from equiv.model import (
    LAYOUT,
    MODULE,
    PACKED_FIGURES,
    Alignment,
    Bounds,
    Calls,
    Category,
    Clue,
    FormVersion,
    Outline,
    Owner,
    Part,
    PathMap,
    Role,
    Table,
    list_form_versions,
)

NAME_BEFORE_ADDEND = re.compile(rb"(?m) (?=[^ \n]++$)([^\n]+)(?=[+-]\d+$)")
"""In the lines that stand for relocations."""

CATEGORIES = (Category.CODE, Category.DATA, Category.METADATA)
Pieces = list[bytes]
"""The parts of one owner and category as they are hashed: a name, its content, the next name, and so on.

A content may be a `memoryview` of the image.
A library has millions of parts, and an object for each would cost more than hashing them."""


Digests = tuple[bytes, bytes, bytes]
"""Of an owner's code, data and metadata. One is empty where there is no such part."""


class PartWithNames(NamedTuple):
    category: Category
    position: int
    """Of its content among the pieces."""
    pattern: re.Pattern[bytes]
    """Its one group is a symbol that the part spells out."""


class Nested(NamedTuple):
    """An image inside an image, such as the SPIR-V that a zebin was made from."""

    name: str
    offset: int
    content: bytes
    is_device: bool = False
    """It is the binary for one device, which `name` names."""


class FormWriter:
    """Collects the parts of one image, and what each rule removed.

    Parts of one owner and category count in the order they were added.
    """

    def __init__(
        self,
        version: FormVersion,
        path_map: PathMap = (),
        numbering: "Numbering | None" = None,
        is_whole: bool = True,
        exact_kernels: Set[str] | None = None,
    ) -> None:
        self.version = version
        """Of the form that is to be written."""
        self.is_whole = is_whole
        """Otherwise only the table is wanted, and a reader may leave out all or some of the layout."""
        self.exact_kernels = exact_kernels
        """With symbols, a reader may leave out all other kernels. With none, it may write stand-ins."""
        self.has_stand_ins = False
        self.path_map = path_map
        self.files_code_as_declarations: bool | None = None
        self.literals: list[bytes] = []
        """The string literals that `--path-map` would look at, as the image spells them."""
        self.pieces: defaultdict[Owner, tuple[Pieces, Pieces, Pieces]] = defaultdict(lambda: ([], [], []))
        """In the order of `CATEGORIES`."""
        self.quick_rows = Table()
        """Their quick digests stand for parts. Further parts of these owners are hashed with them."""
        self.symbols: dict[Owner, str] = {}
        self.sizes: Counter[Owner] = Counter()
        """The bytes of the image that each owner takes. No byte is counted twice."""
        self.debug_size = 0
        """The bytes of debug information that `sizes` does not count."""
        self.figures: dict[str, bytes] = {}
        """Packed, by symbol."""
        self.traits: defaultdict[Owner, list[bytes]] = defaultdict(list)
        """What `Figures.traits` is a digest of. They are no parts, and count in any order."""
        self.variable_alignments: dict[str, Alignment] = {}
        """For `Table.alignments`."""
        self.calls: Mapping[str, Calls] = {}
        self.parts_with_names: defaultdict[Owner, list[PartWithNames]] = defaultdict(list)
        """For fingerprints."""
        self.local_names: dict[Owner, set[bytes]] = {}
        """For fingerprints: the shared arrays that are a function's own, whatever they are called."""
        self.spell_reference: Callable[[str], str] = str
        """How the parts with names in them spell the name of a function or a variable."""
        self.removed: defaultdict[Rule, list[bytes]] = defaultdict(list)
        self.clues: defaultdict[Clue, list[bytes]] = defaultdict(list)
        self.alignments: dict[str, dict[str, Bounds]] = {}
        """They are no part, and are noted in every version, to tell where an older snapshot is in doubt."""
        self.nested: list[Nested] = []
        """Read afterwards by their own readers, with the same numbering."""
        self.devices: dict[str, FormWriter] = {}
        """Those of `nested` that are each for one device. Their parts are in this writer too."""
        self.numbering = numbering or Numbering()
        self._declared: list[Iterable[tuple[Rule, range]]] = []

    @property
    def parts(self) -> list[Part]:
        return [part for owner in self.pieces for part in self.iter_parts(owner)]

    def iter_parts(self, owner: Owner) -> Iterator[Part]:
        for category, pieces in zip(CATEGORIES, self.pieces.get(owner, ()), strict=False):
            for name, content in zip(pieces[::2], pieces[1::2], strict=True):
                yield Part(owner, category, decode_name(name), bytes(content))

    def get_pieces(self, owner: Owner, category: Category) -> Pieces:
        return self.pieces[owner][CATEGORIES.index(category)]

    def get_owner(self, role: Role, name: bytes, symbol: bytes) -> Owner:
        """`name` is canonical, `symbol` as the image spells it."""
        owner = Owner(role, decode_name(name))
        self.symbols.setdefault(owner, owner.name if symbol == name else decode_name(symbol))
        return owner

    def add(self, owner: Owner, category: Category, name: str, content: bytes) -> None:
        """`name` is hashed with `content`, so rewording it makes a new form version. Leave the owner's own
        name out of it and of code, so that twins can be told."""
        self.get_pieces(owner, category).extend((encode_name(name), content))

    def add_with_names(
        self, owner: Owner, category: Category, name: str, content: bytes, names: re.Pattern[bytes]
    ) -> None:
        """For code or data as text, in which the group of `names` finds the symbols that it refers to."""
        pieces = self.get_pieces(owner, category)
        pieces += (encode_name(name), content)
        self.parts_with_names[owner].append(PartWithNames(category, len(pieces) - 1, names))

    def add_float_mode(self, owner: Owner, settings: list[bytes]) -> None:
        """It counts as code, since under another mode the same instructions give other results."""
        if settings and self.version.float_mode_is_code:
            self.add(owner, Category.CODE, "floating-point mode", b"\n".join(settings))

    def add_figures(self, symbols: Iterable[str], packed: Iterable[bytes]) -> None:
        self.figures.update(zip(symbols, packed, strict=True))

    def add_layout(self, content: bytes) -> None:
        self.add(MODULE, Category.METADATA, LAYOUT, content)

    def remove(self, rule: Rule, content: bytes) -> None:
        """Where two images differ in what a rule removed, the report says that the rule mattered."""
        self.removed[rule].append(content)

    def declare(self, rule: Rule, ranges: Iterable[range]) -> None:
        """The bytes of the image that may change unnoticed under a rule.

        Only the mutation test looks at them, so pass a generator where they take work to find.
        """
        self._declared.append((rule, declared) for declared in ranges)

    def declare_each(self, ranges: Iterable[tuple[Rule, range]]) -> None:
        self._declared.append(ranges)

    def iter_declared(self) -> Iterator[tuple[Rule, range]]:
        for ranges in self._declared:
            yield from ranges


def merge_figures(figures: dict[str, bytes], others: Iterable[tuple[str, bytes]]) -> None:
    """Packed, by symbol. An archive has a binary for each device, and the largest figure is what can hurt."""
    for symbol, packed in others:
        if figures.setdefault(symbol, packed) != packed:
            figures[symbol] = PACKED_FIGURES.pack(
                *map(max, *map(PACKED_FIGURES.unpack, (packed, figures[symbol])))
            )


class NumberedId(NamedTuple):
    rule: Rule
    generated_id: bytes
    scope: bytes


class Numbering:
    """Renames generated ids one-to-one, by order of first appearance.

    One placeholder for all would confuse the same-named statics of two source files.
    """

    def __init__(self) -> None:
        self._numbers: defaultdict[tuple[Rule, bytes], dict[bytes, int]] = defaultdict(dict)

    def get_placeholder(self, rule: Rule, generated_id: bytes, scope: bytes = b"") -> bytes:
        """Each scope counts on its own. The braces keep a placeholder apart from any identifier."""
        numbers = self._numbers[rule, scope]
        return b"{%s#%d}" % (scope, numbers.setdefault(generated_id, len(numbers)))

    def iter_ids(self) -> Iterator[NumberedId]:
        for (rule, scope), numbers in self._numbers.items():
            for generated_id in numbers:
                yield NumberedId(rule, generated_id, scope)

    def add_each(self, ids: Iterable[NumberedId]) -> None:
        for each in ids:
            self.get_placeholder(*each)


Reader = Callable[[bytes, FormWriter], None]
"""Takes an image apart. It raises `ContentError` for what it cannot, and the image is then sealed."""


class KindReader(NamedTuple):
    name: str
    """A `Kind`, unless a container or a snapshot names one that this release does not know."""
    read: Reader | None = None
    """None for a kind that is sealed."""
    get_outline: Callable[[bytes], Outline] = lambda data: Outline()
    """Runs on every image, trimmed or not, so it must be much cheaper than the reader."""
    get_table: Callable[[bytes], Table] | None = None
    """Names and figures, at much less cost than the reader. None for a kind that records no figures."""
    is_restamped: Callable[[bytes, bytes], bool] = lambda one, other: False
    """True only if two unequal images differ in nothing but what the rule on compiler stamps removes."""
    has_quick_digests: bool = False
    """Its reader is much faster where `FormWriter.is_whole` is false."""
    has_stand_ins: bool = False
    """Its quick tables may have them. It then has `add_figures`, or heeds `FormWriter.exact_kernels`."""
    add_figures: Callable[[bytes, Table, Set[str] | None], Table] | None = None
    """Completes some or all kernels in a quick table whose stand-ins lack only their figures."""
    get_target: Callable[[bytes], str] = lambda data: ""
    """For an image whose container names none."""
    measure: Callable[[bytes], int] = len
    """Its size without the zeros that a container adds to a raw payload and not to a compressed one, or
    with them where they cannot be told from its own."""
    is_text: bool = False
    """`measure` leaves out all the zeros at its end."""
    ignores_padding: bool = False
    """It can be read without `trim`, which copies the image."""
    list_part: Callable[[Part], list[str] | None] = lambda part: None
    """A part as lines for `equiv show`; None leaves it to be shown as text or as words."""

    @property
    def forms(self) -> Mapping[int, FormVersion]:
        """Every released version of the canonical form, since snapshots name the one they were taken with."""
        return list_form_versions(self.name) if self.read else {}

    @property
    def newest_form(self) -> FormVersion:
        return max(self.forms.values())

    def trim(self, data: bytes) -> bytes:
        size = self.measure(data)
        return data[:size].ljust(size, b"\0")
