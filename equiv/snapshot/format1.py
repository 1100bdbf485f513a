"""The keys of format 1, which is read and no longer written. Those with a default may be absent."""

from typing import Annotated

from msgspec import Meta, Struct

from equiv.model import Category, Clue, Codec, Role

Sha256 = Annotated[str, Meta(pattern=r"\A[0-9a-f]{64}\Z")]


class Member(Struct):
    symbol: str | None = None
    code: str = ""
    data: str = ""
    metadata: str = ""
    size: int = 0
    resources: dict[str, int] = {}


class Form(Struct):
    version: int
    digest: Sha256
    members: dict[Role, dict[str, Member]] = {}
    module: dict[Category, dict[str, str]] = {}
    removed: dict[str, str] = {}
    clues: dict[Clue, str] = {}


class Sealed(Struct):
    code: str
    reason: str


class Image(Struct):
    kind: str
    target: str
    size: int | None = None
    sha256: Sha256 | None = None
    attributes: tuple[tuple[str, str], ...] = ()
    seal: str = ""
    compiler: str = ""
    abi: str = ""
    empty: bool = False
    kernels: tuple[str, ...] | None = None
    form: Form | None = None
    sealed: Sealed | None = None


class StoredImage(Struct):
    image: str
    codec: Codec
    stored_size: int
    joint: bool = False


class Container(Struct):
    format: str
    stored_size: int
    images: Annotated[list[StoredImage], Meta(min_length=1)]
    section: str = ""
    symbol: str = ""
    registered: bool = False


class Problem(Struct):
    code: str
    file: str
    message: str
    offset: int | None = None


class Selection(Struct):
    include: tuple[str, ...]
    exclude: tuple[str, ...]
    skip_kinds: tuple[str, ...]


class Document(Struct):
    """`files` and `images` are checked entry by entry, since msgspec would not name the one that is wrong."""

    files: dict[str, object]
    images: dict[str, object]
    problems: list[Problem]
    root_file: str
    selections: list[Selection]
